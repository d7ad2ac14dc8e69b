#include "net/layers/affine.h"

namespace lamella::net {

using kernels::ConstView;

void Affine::InputGradient(const Batch& batch, kernels::Precision precision, ConstView deltas,
                           bool multiply, kernels::View out) const {
  if (transposed) {
    return kernels::Backward(kernels::Precision::kF32, deltas, In(batch.parameters), multiply, out);
  }
  Workspace& workspace = batch.workspace;
  const ConstView left = PackedColumns(precision, deltas, workspace.left);
  workspace.ForEachTransposedBand(In(batch.parameters), [&](std::size_t col, ConstView band) {
    kernels::Backward(precision, left, PackedRows(precision, band, workspace.right), multiply,
                      out.Cols(col, band.cols));
  });
}

ops::Value Affine::Lower(const Floats& parameters, ops::Value x) const {
  const std::size_t width = FanOut();
  std::vector<double> matrix(FanIn() * width);
  for (std::size_t at = 0; at < matrix.size(); ++at) {
    matrix[at] = parameters[OffsetOf(at / width, at % width)];
  }
  const ops::Value products = MatMul(x, std::move(matrix), width, ops::Type::kFloat);
  std::vector<double> repeated(products.width);
  for (std::size_t at = 0; at < repeated.size(); ++at) {
    repeated[at] = parameters[BiasOffset(at % width)];
  }
  return products + std::move(repeated);
}

}  // namespace lamella::net
