#pragma once

#include <cmath>

namespace lamella {

// What the later steps of a series see of a column of numbers. Only earlier values decide.
class Trail {
 public:
  static constexpr double kSpike = 10;
  static constexpr double kFewestJumps = 20;
  static constexpr double kStepsInSize = 100;
  static constexpr double kMostSizes = 3;

  // Takes the next step's value, with NaN for a gap. Returns whether it is a spike: a jump of over
  // ten times the largest so far, once 20 are known. A value that stays as far away is a new level.
  bool Add(double value) {
    if (std::isnan(value)) return false;
    const double jump = std::abs(value - last_);
    after_spike_ = !after_spike_ && jumps_ >= kFewestJumps && jump > kSpike * largest_;
    if (after_spike_) return true;
    if (jump > 0) {
      largest_ = std::fmax(largest_, jump);
      ++jumps_;
    }
    if (value != 0) {
      sized_ = std::fmin(sized_ + 1, kStepsInSize);
      size_ = std::fmax(size_ + (std::abs(value) - size_) / sized_, std::abs(value) / kMostSizes);
    }
    last_ = value;
    return false;
  }

  [[nodiscard]] double last() const { return last_; }  // that was neither a gap nor a spike
  // A fading mean of those, without zeros or signs. It rises at once with a far higher level.
  [[nodiscard]] double size() const { return size_; }

 private:
  double last_ = NAN;
  double largest_ = 0;
  double jumps_ = 0;
  bool after_spike_ = false;
  double size_ = 0;
  double sized_ = 0;
};

}  // namespace lamella
