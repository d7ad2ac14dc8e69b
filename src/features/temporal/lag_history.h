#pragma once

// The rules by which the values of one column of a time series become its history. A whole table
// (timeline.h) and live rows (lag_buffer.h) both follow them, so both give a row the same lags.

#include <cmath>

#include "ir/program.h"

namespace lamella {

// The value of a column at one time step, which any number of rows may share. Numbers are averaged,
// and of category codes the last one counts.
class StepValue {
 public:
  // Adds the cell of one row. NaN is a missing value, and is ignored.
  void Add(double cell, bool category) {
    if (std::isnan(cell)) return;
    ++count_;
    value_ = count_ == 1 || category ? cell : value_ + (cell - value_) / count_;
  }

  [[nodiscard]] double value() const { return value_; }  // NaN if no row had one

 private:
  double value_ = NAN;
  double count_ = 0;
};

// The magnitude that a series has had so far: a moving average of its absolute values, leaving out
// zeros. It jumps at once when a far larger value comes.
class RunningScale {
 public:
  static constexpr std::size_t kStateWidth = 2;  // in an export: the scale, and then the count

  // Takes the value of the next step, with NaN for a missing one.
  void Add(double value) {
    if (std::isnan(value) || value == 0) return;
    count_ = std::fmin(count_ + 1, kWindow);
    scale_ =
        std::fmax(scale_ + (std::abs(value) - scale_) / count_, std::abs(value) / kLargestRatio);
  }

  // Does the work of Add in an exported model. Returns the next state.
  static ops::Value LowerAdd(ops::Value state, ops::Value value) {
    const ops::Value magnitude = Abs(ops::Select(IsFinite(value), value, 0.0));
    const ops::Value counts = Less(0.0, magnitude);
    const ops::Value count = Min(state[1] + counts, kWindow);
    const ops::Value scale =
        Max(state[0] + (magnitude - state[0]) / Max(count, 1.0), magnitude / kLargestRatio);
    return ops::Concat({ops::Select(counts, scale, state[0]), count});
  }

  [[nodiscard]] double value() const { return scale_; }

 private:
  static constexpr double kWindow = 100;      // steps
  static constexpr double kLargestRatio = 3;  // of the last value to the scale

  double scale_ = 0;
  double count_ = 0;
};

// What later steps see of a column: its last value, carried forward over missing ones, and its
// scale.
struct ColumnHistory {
  double last = NAN;
  RunningScale scale;

  void EndStep(double value) {
    scale.Add(value);
    if (!std::isnan(value)) last = value;
  }
};

// A series whose scale is still 0 has had only zeros. A missing value stays NaN.
inline double DivideByScale(double value, double scale) {
  return scale > 0 ? value / scale : 0 * value;
}

}  // namespace lamella
