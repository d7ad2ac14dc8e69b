#pragma once

// The metrics by which cross-validation and tuning can rank models.

#include <string_view>

namespace lamella {

// kF1 is the F1 score of the rarer of two classes.
enum class Metric { kAccuracy, kBalancedAccuracy, kAuc, kF1, kLogLoss, kRmse, kMae };

// Returns the metric's name as --metric spells it, such as "log-loss".
std::string_view Name(Metric metric);

// Returns whether the metric is for classification, and not for regression.
constexpr bool IsForClasses(Metric metric) {
  return metric != Metric::kRmse && metric != Metric::kMae;
}

constexpr bool HigherIsBetter(Metric metric) {
  return IsForClasses(metric) && metric != Metric::kLogLoss;
}

}  // namespace lamella
