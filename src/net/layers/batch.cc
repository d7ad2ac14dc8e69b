#include "net/layers/batch.h"

#include "kernels/bf16.h"

namespace lamella::net {

using kernels::ConstView;
using kernels::Precision;

kernels::View ScratchView(kernels::Panels& scratch, std::size_t rows, std::size_t cols) {
  const kernels::View all = scratch.view();
  if (all.rows < rows || all.cols < cols) {
    scratch = {std::max(all.rows, rows), std::max(all.cols, cols)};
  }
  return scratch.view().Rows(0, rows).Cols(0, cols);
}

ConstView PackedColumns(Precision precision, ConstView floats, kernels::Panels& scratch) {
  if (precision == Precision::kF32) return floats;
  return PackBf16Columns(floats,
                         ScratchView(scratch, floats.rows, kernels::Bf16PairsIn(floats.cols)));
}

ConstView PackedRows(Precision precision, ConstView floats, kernels::Panels& scratch) {
  if (precision == Precision::kF32) return floats;
  return PackBf16Rows(floats, ScratchView(scratch, kernels::Bf16PairsIn(floats.rows), floats.cols));
}

}  // namespace lamella::net
