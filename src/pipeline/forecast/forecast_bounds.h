#pragma once

#include <cmath>
#include <cstddef>
#include <span>

namespace lamella {

// The values that a forecast may reach: the range of its history, extended on the side to which the
// history has a steady trend. A model whose feedback is unstable cannot leave it.
class ForecastBounds {
 public:
  ForecastBounds() = default;

  // The history may begin with missing values. If it has nothing else, there are no bounds.
  ForecastBounds(std::span<const double> history, std::size_t season);

  // The nearest value that is within the bounds so many steps ahead.
  [[nodiscard]] double Clamp(double value, std::size_t steps) const;

  [[nodiscard]] double lowest() const { return lowest_; }
  [[nodiscard]] double range() const { return highest_ - lowest_; }

 private:
  std::size_t season_ = 1;
  double lowest_ = -HUGE_VAL;
  double highest_ = HUGE_VAL;
  double rise_ = 0;  // that each step adds to the upper bound
  double fall_ = 0;  // that each step takes from the lower one
};

}  // namespace lamella
