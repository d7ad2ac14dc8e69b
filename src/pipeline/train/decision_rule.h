#pragma once

// Reads --threshold and --costs, which say how a row's probabilities become its class.

#include <span>
#include <string_view>

#include "features/target_encoder.h"
#include "lamella/pipeline/train.h"

namespace lamella {

inline bool HasDecisionRule(const TrainOptions& options) {
  return !options.threshold.empty() || !options.costs.empty();
}

// Sets the threshold and the costs of the targets. Throws an error if an option is malformed, names
// an unknown class, or suits no target.
void SetDecisionRule(const TrainOptions& options, std::span<TargetEncoder> targets);

// Returns the index of the class that an option names. Throws Error if there is none.
std::size_t ClassNamed(const TargetEncoder& target, std::string_view name, const Message& option);

}  // namespace lamella
