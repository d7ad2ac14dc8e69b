#pragma once

#include <cmath>

namespace lamella {

// The size that a column of a series has had so far: a fading mean of its absolute values, without
// zeros. It rises at once with a far higher value.
class RunningSize {
 public:
  static constexpr double kWindow = 100;
  static constexpr double kLargestRatio = 3;  // of the last value to the size

  // Takes the next step's value, with NaN for a missing one.
  void Add(double value) {
    if (std::isnan(value) || value == 0) return;
    count_ = std::fmin(count_ + 1, kWindow);
    size_ = std::fmax(size_ + (std::abs(value) - size_) / count_, std::abs(value) / kLargestRatio);
  }

  [[nodiscard]] double value() const { return size_; }

 private:
  double size_ = 0;
  double count_ = 0;
};

}  // namespace lamella
