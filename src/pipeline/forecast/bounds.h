#pragma once

// ForecastBounds is the range that a forecast may reach: the range of the series' history, extended
// on the side towards which the history has a steady trend. Clamping to it keeps a recursive
// forecast from diverging when the model's feedback is unstable.

#include <cmath>
#include <cstddef>
#include <span>

namespace lamella {

class ForecastBounds {
 public:
  ForecastBounds() = default;

  // The history may begin with missing values. If it has nothing else, there are no bounds.
  ForecastBounds(std::span<const double> history, std::size_t season);

  // Returns the nearest value that is within the bounds `steps` ahead.
  [[nodiscard]] double Clamp(double value, std::size_t steps) const;

  [[nodiscard]] double lowest() const { return lowest_; }
  [[nodiscard]] double range() const { return highest_ - lowest_; }

 private:
  std::size_t season_ = 1;
  double lowest_ = -HUGE_VAL;
  double highest_ = HUGE_VAL;
  double rise_ = 0;  // how far each step raises the upper bound
  double fall_ = 0;  // how far each step lowers the lower bound
};

}  // namespace lamella
