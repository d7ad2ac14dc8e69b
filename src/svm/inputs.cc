#include "svm/inputs.h"

namespace lamella::svm {
namespace {

// Appends a row's features to `buffer`, numbered from `first`.
void AppendRow(const Inputs& inputs, std::size_t row, std::size_t first, RowBuffer& buffer) {
  const auto add = [&](std::size_t input, float value) { buffer.Add(first + input, value); };
  inputs.ForEachNumber(row, add);
  inputs.ForEachIndicator(row, add);
  inputs.ForEachSparse(row, add);
}

}  // namespace

RowSource RowsOf(const Inputs& inputs) {
  return {inputs.rows, inputs.shape.Width(), [&inputs](std::size_t row, RowBuffer& buffer) {
            buffer.Clear();
            AppendRow(inputs, row, 0, buffer);
            return buffer.entries();
          }};
}

RowSource KernelRowsOf(const Inputs& inputs, std::span<const std::uint32_t> kernel_columns) {
  const auto get = [&inputs, kernel_columns](std::size_t row, RowBuffer& buffer) {
    buffer.Clear();
    if (!kernel_columns.empty()) buffer.Add(0, 1 + kernel_columns[row]);
    AppendRow(inputs, row, 1, buffer);
    return buffer.entries();
  };
  return {inputs.rows, inputs.shape.Width() + 2, get};
}

Inputs CopyOf(const RowSource& vectors, std::size_t numbers) {
  Inputs copy{.shape = {.numbers = numbers, .sparse = vectors.width - numbers},
              .rows = vectors.rows,
              .numbers = Floats(vectors.rows * numbers),
              .sparse_starts = {0}};
  RowBuffer buffer;
  for (std::size_t row = 0; row < vectors.rows; ++row) {
    const auto [indices, values] = vectors.get(row, buffer);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] < numbers) {
        copy.numbers[row * numbers + indices[i]] = static_cast<float>(values[i]);
      } else {
        copy.sparse_indices.push_back(static_cast<std::uint32_t>(indices[i] - numbers));
        copy.sparse_values.push_back(static_cast<float>(values[i]));
      }
    }
    copy.sparse_starts.push_back(copy.sparse_indices.size());
  }
  return copy;
}

std::vector<InputScale> ScalesOfInputs(const Examples& examples) {
  // Sums over a feature's non-zero values, relative to the first, so that a large offset loses no
  // precision.
  struct Sums {
    double origin = 0;
    double weight = 0;
    double deviations = 0;
    double squares = 0;
  };
  const RowSource vectors = RowsOf(examples.inputs);
  std::vector<Sums> inputs(vectors.width);
  double total = 0;
  RowBuffer buffer;
  for (std::size_t row = 0; row < vectors.rows; ++row) {
    const double weight = examples.Weight(row);
    total += weight;
    const auto [indices, values] = vectors.get(row, buffer);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      Sums& sums = inputs[indices[i]];
      if (sums.weight == 0) sums.origin = values[i];
      const double deviation = values[i] - sums.origin;
      sums.weight += weight;
      sums.deviations += weight * deviation;
      sums.squares += weight * deviation * deviation;
    }
  }
  std::vector<InputScale> scales;
  scales.reserve(inputs.size());
  for (const auto& [origin, weight, deviations, squares] : inputs) {
    const double zeros = total - weight;
    const double shift = (deviations - zeros * origin) / total;
    const double variance = (squares + zeros * origin * origin) / total - shift * shift;
    scales.push_back({variance, variance + (origin + shift) * (origin + shift)});
  }
  return scales;
}

InputScale InputScaleOf(const Examples& examples) {
  InputScale scale{};
  for (const auto& [variance, mean_square] : ScalesOfInputs(examples)) {
    scale.variance += variance;
    scale.mean_square += mean_square;
  }
  return scale;
}

}  // namespace lamella::svm
