#pragma once

// Encoded rows, which are all that a learner sees of the data. Inputs holds the encoded features of
// some rows, InputShape says how they are laid out, and Examples adds the targets and the weights.

#include <algorithm>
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

// The inputs that one column of the table became, as a range within each part of an InputShape.
struct InputColumn {
  std::string name;
  IndexRange numbers;
  IndexRange categories;  // among InputShape::category_counts
  IndexRange sparse;
  MapShape map;  // the width and height of an image or of a string of symbols
};

// The layout of a row's input vector, whose four parts come in the order of the first four fields.
struct InputShape {
  std::size_t numbers = 0;  // scaled numbers, where a missing value is zero
  // The indices of the numbers that have an extra input, which is 1 where the number is missing.
  std::vector<std::uint32_t> missing_indicators;
  // For each categorical feature, the number of its one-hot inputs.
  std::vector<std::uint32_t> category_counts;
  std::size_t sparse = 0;  // inputs that are mostly zero, such as the terms of a text
  bool pixels = false;     // whether the numbers share a unit, as the pixels of an image do
  // The columns that the inputs came from. They are given only to Fit() and Restore().
  std::shared_ptr<const std::vector<InputColumn>> columns;

  // Returns the length of the input vector.
  [[nodiscard]] std::size_t Width() const {
    return std::accumulate(category_counts.begin(), category_counts.end(),
                           numbers + missing_indicators.size() + sparse);
  }
};

// The code of a category that has no one-hot input, such as one that training never saw.
inline constexpr std::uint32_t kNoCategory = UINT32_MAX;

// The steps that a recurrent net reads to predict a row, as indices into Inputs::steps. Both ends
// are included.
struct SequenceSpan {
  std::uint32_t first;
  std::uint32_t last;
};

// The encoded features of some rows. They are stored compactly, with one number or code for each
// cell, and are expanded into input vectors a batch at a time.
struct Inputs {
  InputShape shape;
  std::size_t rows = 0;
  Floats numbers;                    // rows x shape.numbers, with NaN for a missing value
  std::vector<std::uint32_t> codes;  // rows x shape.category_counts.size()
  // Row r has the sparse entries from sparse_starts[r] up to sparse_starts[r + 1].
  std::vector<std::size_t> sparse_starts;
  std::vector<std::uint32_t> sparse_indices;
  std::vector<float> sparse_values;
  // Each row's exposure over the mean exposure in training, or empty without --exposure. It is no
  // part of the input vector. A predictor gives the mean for an exposure of 1, which the model then
  // multiplies by this.
  std::vector<float> exposures;
  // For a recurrent net: the steps of one sequence after another, and each row's span of those
  // steps. Without them, each row is a sequence of one step.
  std::unique_ptr<const Inputs> steps;
  std::vector<SequenceSpan> spans;

  // The offset that a learner adds to a row's score, which is the logarithm of its mean.
  [[nodiscard]] double LogExposure(std::size_t row) const {
    constexpr float kLeast = 1e-20F;  // a row without exposure has a mean of all but zero
    return exposures.empty() ? 0 : std::log(std::max(exposures[row], kLeast));
  }

  [[nodiscard]] const Inputs& Steps() const { return steps ? *steps : *this; }
  [[nodiscard]] SequenceSpan SpanOf(std::uint32_t row) const {
    return steps ? spans[row] : SequenceSpan{row, row};
  }

  [[nodiscard]] std::vector<std::uint32_t> AllRows() const {
    std::vector<std::uint32_t> all(rows);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  // Returns at most `most` evenly spaced rows.
  [[nodiscard]] std::vector<std::uint32_t> SampleOfRows(std::size_t most) const {
    std::vector<std::uint32_t> sample(most < rows ? most : rows);
    for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = i * rows / sample.size();
    return sample;
  }

  // The next three call visit(input, value) for each nonzero input in one part of a row's vector,
  // in ascending order of the input's index.
  template <class Visit>
  void ForEachNumber(std::size_t row, const Visit& visit) const {
    for (std::size_t i = 0; i < shape.numbers; ++i) {
      const float value = numbers[row * shape.numbers + i];
      if (value != 0 && !std::isnan(value)) visit(i, value);
    }
  }

  // Visits the missing-value indicators and the one-hot categories.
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

  // Calls visit(input, value) for every input of a row, including the zeros.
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

  // Writes the input vectors of the chosen rows. The sparse part is left out if `out` has no room
  // for it.
  void Expand(std::span<const std::uint32_t> chosen, kernels::View out) const;
};

// Names the derivative of one target with respect to one of the numeric inputs.
struct GradientColumn {
  std::size_t target;
  std::size_t number;
};

// Rows to learn from, or to validate on.
struct Examples {
  Inputs inputs;
  OutputSpecs outputs;          // one for each target
  std::vector<float> targets;   // rows x outputs.size(): a class index, or a scaled number
  std::vector<double> units;    // for each target, what a scaled 1 is in its own units
  std::vector<double> spreads;  // for each target, how widely its scaled values are dispersed
  std::vector<double> weights;  // the sample weights; empty if all are 1
  double mean_weight = 1;
  // The weight of each class of the first target, which `weights` already include. It may be empty.
  std::vector<double> class_weights;
  // If the inputs are a kernel matrix: for each row, the input that holds kernel values with that
  // row. An index one past the last input stands for zeros.
  std::vector<std::uint32_t> kernel_columns;
  // Known derivatives of the targets (--slopes), in scaled units. They are rows x
  // gradient_columns.size(), with NaN for a missing value.
  std::vector<GradientColumn> gradient_columns;
  std::vector<float> target_gradients;
  // For each numeric input: +1 if no prediction may fall as it rises, -1 if none may rise, or 0.
  // With two classes the prediction is the second's probability. It is empty without --monotone.
  std::vector<std::int8_t> monotone;

  [[nodiscard]] std::size_t rows() const { return inputs.rows; }
  [[nodiscard]] double Weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  // Returns a row's weight over the mean weight.
  [[nodiscard]] float RelativeWeight(std::size_t row) const {
    return mean_weight > 0 ? static_cast<float>(Weight(row) / mean_weight) : 1;
  }
  [[nodiscard]] const float* TargetsOf(std::size_t row) const {
    return targets.data() + row * outputs.size();
  }
  // Returns the class index of a classification target.
  [[nodiscard]] std::size_t LabelOf(std::size_t row, std::size_t target) const {
    return static_cast<std::size_t>(TargetsOf(row)[target]);
  }
};

}  // namespace lamella
