#pragma once

// Finds values that lie far from all the others of their column, such as a mass that was typed with
// an extra zero. The long tail of a skewed column is not among them.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "features/value_range.h"

namespace lamella {

struct Outlier {
  std::uint32_t row;
  double ratio;  // of its distance from the median to the greatest distance of an ordinary value
};

// Takes the values of one column in a single pass, and keeps only those farthest from the median.
//
// In a Pareto tail, the logarithms of the largest distances are spaced exponentially, with a mean
// that Hill's estimator gives. A few values are outliers if the gap below them is one that such a
// tail would show about once in a thousand columns (Bhattacharya, Kallitsis and Stoev, 2019).
class OutlierFinder {
 public:
  // `sample` has a few dozen or more evenly spread values of the column, which has `rows` rows.
  // Where those are too few to show a tail, the range of earlier rows stands in for it.
  OutlierFinder(std::vector<double> sample, std::size_t rows, const ValueRange& earlier);

  // Passes over a value that is not finite.
  void Add(std::uint32_t row, double value) {
    const double distance = std::abs(value - median_);
    if (distance > least_kept_ && std::isfinite(distance)) Keep(row, distance);
  }

  [[nodiscard]] std::vector<Outlier> Outliers() const;

 private:
  struct Far {
    double distance;
    std::uint32_t row;
    auto operator<=>(const Far&) const = default;
  };

  void Keep(std::uint32_t row, double distance);

  std::size_t most_outliers_;
  std::size_t shortest_tail_;
  double median_ = 0;
  bool smooth_tail_ = false;  // whether the spacing of the distances says anything
  double least_kept_ = 0;
  std::vector<Far> farthest_;  // a heap, with the nearest on top
};

}  // namespace lamella
