#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "lamella/learner/scores.h"

namespace lamella {

// The actual outcomes of some rows, of which there must be at least one.
struct Outcomes {
  std::span<const double> values;  // numbers, or indices of classes; negative for an unknown class
  std::span<const double> weights;
};

// Rows with a rating for each class. A stride of 0 gives every row the same ones.
struct Ratings {
  const float* data;
  std::size_t classes;
  std::size_t stride;
  bool are_probabilities = true;

  std::span<const float> operator[](std::size_t row) const {
    return {data + row * stride, classes};
  }
};

// The first in a tie.
inline std::size_t BestRated(std::span<const float> ratings) {
  return std::ranges::max_element(ratings) - ratings.begin();
}

ClassScores ScoreClasses(const Ratings& predicted, const Outcomes& actual);

// A single prediction stands for every row.
RegressionScores ScoreNumbers(std::span<const double> predicted, const Outcomes& actual);

}  // namespace lamella
