#pragma once

#include <span>
#include <string>
#include <vector>

#include "features/target_encoder.h"

namespace lamella {

// A factor for each class of a fitted target, from the items of --class-weight. Throws UsageError
// for a malformed item, and Error for a class that the target lacks.
std::vector<double> ClassWeights(std::span<const std::string> items, const TargetEncoder& target);

}  // namespace lamella
