#pragma once

#include <optional>
#include <span>

#include "features/scaler.h"

namespace lamella {

// A regression target whose variance comes mostly from a handful of rows. Under the squared loss
// those rows would decide the whole fit.
struct ExtremeTargets {
  Scaler scaler;           // by the mean and standard deviation of the winsorized values
  double huber_threshold;  // the error beyond which the loss should grow linearly
  double farthest;         // the most extreme value

  // Winsorizes the k = log n least and greatest of the n values. Returns nothing unless that more
  // than halves their standard deviation. The threshold is sqrt(n / k) of the winsorized
  // deviations, so the loss nears the squared one as the rows grow in number.
  static std::optional<ExtremeTargets> Find(std::span<const Weighted> values);
};

}  // namespace lamella
