#pragma once

// Parses --class-weight, which scales the loss of each row by a factor for its class.

#include <span>
#include <vector>

#include "features/target_encoder.h"
#include "lamella/pipeline/train.h"

namespace lamella {

// Returns a factor for each class of the single target, which must have been fitted, or nothing
// without --class-weight. Throws UsageError for a malformed item, and Error for an unknown class.
std::vector<double> ClassWeightsOf(const TrainOptions& options,
                                   std::span<const TargetEncoder> targets);

}  // namespace lamella
