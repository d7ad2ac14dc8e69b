#pragma once

// OutlierFinder finds the values that lie far from all the others in their column, such as a mass
// that was typed with an extra zero. It does not flag the long tail of a skewed column.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/value_range.h"

namespace lamella {

struct Outlier {
  std::uint32_t row;
  double ratio;  // its distance from the median, over that of the farthest ordinary value
};

// Takes the values of one column in a single pass, and keeps only those farthest from the median.
//
// In a Pareto tail, the logarithms of the largest distances have exponential spacings, whose mean
// Hill's estimator gives. A few values are outliers if the spacing below them is one that such a
// tail would show about once in a thousand columns (Bhattacharya, Kallitsis and Stoev, 2019).
class OutlierFinder {
 public:
  // `sample` holds a few dozen or more evenly spread values of the column, which has `rows` rows.
  // If those are too few to show a tail, `earlier` is used instead, which is the column's range in
  // earlier training.
  OutlierFinder(std::vector<double> sample, std::size_t rows, const ValueRange& earlier);

  // Ignores a value that is not finite.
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
  bool smooth_tail_ = false;  // false if ties make the spacings meaningless
  // A value must be farther from the median than this to be kept.
  double least_kept_ = 0;
  std::vector<Far> farthest_;  // a heap, with the nearest on top
};

}  // namespace lamella
