#pragma once

#include <string_view>

namespace lamella {

// A score that models are ranked by. F1 is that of the rarer of two classes.
enum class Metric { kAccuracy, kBalancedAccuracy, kAuc, kF1, kLogLoss, kRmse, kMae };

// As an option spells it, such as "log-loss".
std::string_view Name(Metric metric);

constexpr bool HigherIsBetter(Metric metric) { return metric < Metric::kLogLoss; }
constexpr bool IsForClasses(Metric metric) { return metric < Metric::kRmse; }

}  // namespace lamella
