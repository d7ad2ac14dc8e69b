#pragma once

// The metrics by which cross-validation and tuning can rank models.

#include <string_view>

namespace lamella {

// kF1 is the F1 score of the rarer of two classes, and kCost is the expected cost under --costs.
enum class Metric {
  kAccuracy,
  kBalancedAccuracy,
  kAuc,
  kF1,
  kLogLoss,
  kCost,
  kRmse,
  kMae,
  kDeviance,
  kCrps,
  kLogLikelihood
};

// Returns the metric's name as --metric spells it, such as "log-loss".
std::string_view Name(Metric metric);

// Returns whether the metric is for classification, and not for regression.
constexpr bool IsForClasses(Metric metric) { return metric < Metric::kRmse; }

// Returns whether the metric is the mean of a value for each row, so that even one row has it.
constexpr bool IsMeanOverRows(Metric metric) {
  return metric == Metric::kAccuracy || metric >= Metric::kLogLoss;
}

constexpr bool HigherIsBetter(Metric metric) {
  return metric < Metric::kLogLoss || metric == Metric::kLogLikelihood;
}

}  // namespace lamella
