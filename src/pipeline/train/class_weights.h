#pragma once

#include <span>

#include <vector>

#include "features/target_encoder.h"
#include "lamella/pipeline/train.h"

namespace lamella {

// A factor for each class of the one fitted target, or none without --class-weight. Throws
// UsageError for a malformed item, and Error for a class that the target lacks.
std::vector<double> ClassWeightsOf(const TrainOptions& options,
                                   std::span<const TargetEncoder> targets);

}  // namespace lamella
