#include "pipeline/model/kernel_columns.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"
#include "features/encoders/sparse.h"

namespace lamella {
namespace {

std::vector<std::uint32_t> BySerial(const Table& table, const Rows& rows,
                                    const SparseColumn& column, const SparseEncoder& sparse) {
  std::vector<std::uint32_t> inputs;
  for (const std::size_t row : rows) {
    const std::size_t first = column.starts[row];
    if (first == column.starts[row + 1] || column.indices[first] != 0 || column.values[first] < 1) {
      Fail("{}: with a precomputed kernel a row must start with 0:SERIAL, counted from 1",
           table.Where(row));
    }
    const double serial = column.values[first];
    const auto found = std::ranges::lower_bound(sparse.indices(), serial);
    const bool seen = found != sparse.indices().end() && *found == serial;
    inputs.push_back((seen ? found : sparse.indices().end()) - sparse.indices().begin());
  }
  return inputs;
}

}  // namespace

std::vector<std::uint32_t> KernelColumnsOfRows(const Table& table, const Rows& rows,
                                               const InputEncoder& encoder) {
  const FeatureColumn& first = encoder.features[0];
  if (const auto* sparse = first.As<SparseEncoder>(); sparse && encoder.features.size() == 1) {
    return BySerial(table, rows, std::get<SparseColumn>(table.Find(first.column)->cells), *sparse);
  }
  const InputShape shape = encoder.Shape();
  if (shape.numbers != table.rows() || shape.Width() != shape.numbers) {
    Fail(
        "{}: a precomputed kernel has one column of numbers for each row, with no missing value, "
        "but there "
        "are {} and {}; --ignore leaves other columns out",
        table.source().name, Count(table.rows(), "row"), Count(shape.Width(), "input"));
  }
  return rows.indices;
}

void RequireKernelValues(const Table& table, const Rows& rows, const InputEncoder& encoder,
                         const Inputs& encoded) {
  const FeatureColumn& first = encoder.features[0];
  if (const auto* sparse = first.As<SparseEncoder>()) {
    const auto& column = std::get<SparseColumn>(table.Find(first.column)->cells);
    for (const std::size_t row : rows) {
      const std::size_t end = column.starts[row + 1];
      if (end > column.starts[row] && column.indices[end - 1] >= sparse->indices().back()) continue;
      Fail("{}: the model needs the kernel's values up to index {}, zeros too", table.Where(row),
           sparse->indices().back());
    }
  }
  const auto* missing =
      std::ranges::find_if(encoded.numbers, [](float x) { return std::isnan(x); });
  if (missing == encoded.numbers.end()) return;
  const std::size_t at = missing - encoded.numbers.begin();
  const std::size_t width = encoded.shape.numbers;
  Fail("{}: a precomputed kernel needs all its values, and {} has a missing value",
       table.Where(rows.indices[at / width]),
       Quoted(encoder.features[std::min(at % width, encoder.features.size() - 1)].column));
}

}  // namespace lamella
