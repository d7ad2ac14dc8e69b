#pragma once

// The standard normal distribution in the export IR.

#include <functional>

#include "ir/program.h"

namespace lamella {

ops::Value LowerNormalCdf(ops::Value z);
ops::Value LowerNormalQuantile(ops::Value level);

// Returns the point between the two elements of `bracket` at which `is_below` turns false.
ops::Value LowerBisection(ops::Value bracket,
                          const std::function<ops::Value(ops::Value)>& is_below);

}  // namespace lamella
