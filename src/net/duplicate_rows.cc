#include "net/duplicate_rows.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/append.h"

namespace lamella::net {
namespace {

// Views of the inputs and the targets of one row.
struct Row {
  Row(const Examples& examples, std::size_t row)
      : targets(examples.TargetsOf(row), examples.outputs.size()) {
    const Inputs& inputs = examples.inputs;
    const std::size_t categories = inputs.shape.category_counts.size();
    numbers = std::span(inputs.numbers).subspan(row * inputs.shape.numbers, inputs.shape.numbers);
    codes = std::span(inputs.codes).subspan(row * categories, categories);
    if (!inputs.exposures.empty()) exposure = std::span(inputs.exposures).subspan(row, 1);
    if (inputs.shape.sparse == 0) return;
    const std::size_t first = inputs.sparse_starts[row];
    indices =
        std::span(inputs.sparse_indices).subspan(first, inputs.sparse_starts[row + 1] - first);
    values = std::span(inputs.sparse_values).subspan(first, indices.size());
  }

  // Returns the row's bit patterns, in which one missing value (NaN) equals another.
  [[nodiscard]] std::vector<std::uint32_t> Key() const {
    std::vector<std::uint32_t> key;
    for (const auto floats : {targets, exposure, numbers, values}) {
      for (const float value : floats) key.push_back(std::bit_cast<std::uint32_t>(value));
    }
    Append(key, codes);
    Append(key, indices);
    return key;
  }

  std::span<const float> targets;
  std::span<const float> exposure;  // empty if the rows have none
  std::span<const float> numbers;
  std::span<const std::uint32_t> codes;
  std::span<const std::uint32_t> indices;
  std::span<const float> values;
};

}  // namespace

Examples MergeDuplicateRows(const Examples& examples) {
  std::map<std::vector<std::uint32_t>, std::pair<Row, double>> distinct;
  for (std::size_t i = 0; i < examples.rows(); ++i) {
    const Row row(examples, i);
    distinct.try_emplace(row.Key(), row, 0).first->second.second += examples.Weight(i);
  }
  const InputShape& shape = examples.inputs.shape;
  Examples merged{
      .inputs = {shape, distinct.size(), Floats(distinct.size() * shape.numbers), {}, {0}},
      .outputs = examples.outputs,
      .units = examples.units,
      .spreads = examples.spreads,
      .mean_weight = 0,
      .monotone = examples.monotone};
  Inputs& inputs = merged.inputs;
  float* numbers = inputs.numbers.data();
  for (const auto& [key, duplicates] : distinct) {
    const auto& [row, weight] = duplicates;
    numbers = std::ranges::copy(row.numbers, numbers).out;
    Append(inputs.codes, row.codes);
    Append(inputs.sparse_indices, row.indices);
    Append(inputs.sparse_values, row.values);
    inputs.sparse_starts.push_back(inputs.sparse_indices.size());
    Append(inputs.exposures, row.exposure);
    Append(merged.targets, row.targets);
    merged.weights.push_back(weight);
    merged.mean_weight += weight / static_cast<double>(distinct.size());
  }
  return merged;
}

}  // namespace lamella::net
