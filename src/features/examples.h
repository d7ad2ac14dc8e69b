#pragma once

// Encoded rows: all that a learner sees of the data.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "features/output_spec.h"
#include "kernels/panels.h"
#include "lamella/base/map_shape.h"

namespace lamella {

// Where a column of the data lies in each part of an InputShape.
struct InputColumn {
  std::string name;
  IndexRange numbers;
  IndexRange categories;
  IndexRange sparse;
  MapShape map;  // just its positions, if it is an image or a string of symbols
};

// A row stands for a vector of four parts, in this order.
struct InputShape {
  std::size_t numbers = 0;                        // scaled numbers; a gap is zero
  std::vector<std::uint32_t> missing_indicators;  // for each of these numbers, 1 if it is a gap
  std::vector<std::uint32_t>
      category_counts;     // for each category, that many inputs, at most one of them 1
  std::size_t sparse = 0;  // numbers that are mostly zero
  bool pixels = false;     // whether the numbers share a unit, as those of an image do
  std::shared_ptr<const std::vector<InputColumn>> columns;  // given only to fit and to restore

  [[nodiscard]] std::size_t Width() const {
    return std::accumulate(category_counts.begin(), category_counts.end(),
                           numbers + missing_indicators.size() + sparse);
  }
};

// The code of a category's value that has no input.
inline constexpr std::uint32_t kNoCategory = UINT32_MAX;

// The steps that lead up to a row: from the start of its sequence to the one that answers it.
struct SequenceSpan {
  std::uint32_t first;
  std::uint32_t last;
};

// Rows are kept compact, one word for each cell, and are spelled out a batch at a time.
struct Inputs {
  InputShape shape;
  std::size_t rows = 0;
  Floats numbers;                    // rows x shape.numbers, with NaN for a gap
  std::vector<std::uint32_t> codes;  // rows x shape.category_counts.size()
  // Row r has the sparse entries from sparse_starts[r] up to sparse_starts[r + 1].
  std::vector<std::size_t> sparse_starts;
  std::vector<std::uint32_t> sparse_indices;
  std::vector<float> sparse_values;
  // For a learner that remembers: one sequence after another, and each row's place among them.
  // Without these, each row is a sequence of one step.
  std::unique_ptr<const Inputs> steps;
  std::vector<SequenceSpan> spans;

  [[nodiscard]] const Inputs& Steps() const { return steps ? *steps : *this; }
  [[nodiscard]] SequenceSpan SpanOf(std::uint32_t row) const {
    return steps ? spans[row] : SequenceSpan{row, row};
  }

  [[nodiscard]] std::vector<std::uint32_t> AllRows() const {
    std::vector<std::uint32_t> all(rows);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  // Each calls visit(input, value) for what is not zero in one part of a row, in ascending order.
  template <class Visit>
  void ForEachNumber(std::size_t row, const Visit& visit) const {
    for (std::size_t i = 0; i < shape.numbers; ++i) {
      const float value = numbers[row * shape.numbers + i];
      if (value != 0 && !std::isnan(value)) visit(i, value);
    }
  }

  // The flags and the levels.
  template <class Visit>
  void ForEachIndicator(std::size_t row, const Visit& visit) const {
    std::size_t input = shape.numbers;
    for (const std::uint32_t number : shape.missing_indicators) {
      if (std::isnan(numbers[row * shape.numbers + number])) visit(input, 1.0F);
      ++input;
    }
    for (std::size_t category = 0; category < shape.category_counts.size(); ++category) {
      const std::uint32_t code = codes[row * shape.category_counts.size() + category];
      if (code != kNoCategory) visit(input + code, 1.0F);
      input += shape.category_counts[category];
    }
  }

  template <class Visit>
  void ForEachSparse(std::size_t row, const Visit& visit) const {
    if (shape.sparse == 0) return;
    const std::size_t first = shape.Width() - shape.sparse;
    for (std::size_t i = sparse_starts[row]; i < sparse_starts[row + 1]; ++i) {
      visit(first + sparse_indices[i], sparse_values[i]);
    }
  }

  // The same for all of a row's inputs, zero or not.
  template <class Visit>
  void ForEachInput(std::size_t row, const Visit& visit) const {
    std::size_t next = 0;
    const auto up_to = [&](std::size_t input, float value) {
      while (next < input) visit(next++, 0.0F);
      visit(next++, value);
    };
    ForEachNumber(row, up_to);
    ForEachIndicator(row, up_to);
    ForEachSparse(row, up_to);
    for (const std::size_t end = shape.Width(); next < end;) visit(next++, 0.0F);
  }

  // Writes the vectors of the chosen rows. The sparse part is left out if `out` has no room for it.
  void Expand(std::span<const std::uint32_t> chosen, kernels::View out) const;
};

// The slopes of one target along one of the inputs' numbers.
struct SlopeColumn {
  std::size_t target;
  std::size_t number;
};

struct Examples {
  Inputs inputs;
  OutputSpecs outputs;
  std::vector<float> targets;   // rows x outputs.size(): a class's index, or a scaled number
  std::vector<double> units;    // of each target: what 1 among its scaled numbers stands for
  std::vector<double> spreads;  // of each target, among its scaled numbers
  std::vector<double> weights;  // how many rows each counts as; empty if all are 1
  double mean_weight = 1;
  // The factor that each class of the first target has within those weights; empty if none has one.
  std::vector<double> class_weights;
  // In a kernel matrix: the input that goes with each row. One beyond the last is always zero.
  std::vector<std::uint32_t> kernel_columns;
  std::vector<SlopeColumn> slope_columns;
  std::vector<float> slopes;  // rows x those, as scaled as the rest, with NaN for a gap

  [[nodiscard]] std::size_t rows() const { return inputs.rows; }
  [[nodiscard]] double Weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  [[nodiscard]] float RelativeWeight(std::size_t row) const {
    return mean_weight > 0 ? static_cast<float>(Weight(row) / mean_weight) : 1;
  }
  [[nodiscard]] const float* TargetsOf(std::size_t row) const {
    return targets.data() + row * outputs.size();
  }
};

}  // namespace lamella
