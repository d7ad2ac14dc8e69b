#pragma once

// A ValueRange is the minimum and the maximum of some finite values. A model keeps one for each
// numeric column, to warn when it is asked to extrapolate.

#include <algorithm>
#include <cmath>
#include <limits>

namespace lamella {

// A range is empty until a finite value has been added.
struct ValueRange {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void Add(double value) {
    if (!std::isfinite(value)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }

  [[nodiscard]] bool empty() const { return low > high; }

  // Returns the range with half of its width added at each end. A value beyond that counts as far
  // out of range. An empty range widens to all the finite numbers.
  [[nodiscard]] ValueRange Widened() const {
    constexpr double kLargest = std::numeric_limits<double>::max();
    if (empty()) return {-kLargest, kLargest};
    const double margin = high / 2 - low / 2;
    return {std::max(low - margin, -kLargest), std::min(high + margin, kLargest)};
  }

  // Whether a value lies outside the range, which NaN never does.
  [[nodiscard]] bool Excludes(double value) const { return value < low || value > high; }
};

}  // namespace lamella
