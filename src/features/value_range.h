#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace lamella {

// The least and the greatest finite value of a column. It is empty until it has been given one.
struct ValueRange {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void Add(double value) {
    if (!std::isfinite(value)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }

  [[nodiscard]] bool empty() const { return low > high; }

  // With half of its width added at each end: a value beyond that is far outside the range. An
  // empty range gives all the finite numbers.
  [[nodiscard]] ValueRange Widened() const {
    constexpr double kLargest = std::numeric_limits<double>::max();
    if (empty()) return {-kLargest, kLargest};
    const double margin = high / 2 - low / 2;
    return {std::max(low - margin, -kLargest), std::min(high + margin, kLargest)};
  }

  // False for NaN.
  [[nodiscard]] bool Excludes(double value) const { return value < low || value > high; }
};

}  // namespace lamella
