#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "features/examples.h"
#include "net/outputs.h"

namespace lamella::net {

// For each output unit, a factor on its sums: one over the temperature.
using Sharpness = std::vector<float>;

// The one that gives these rows the least loss. `sums` is rows x units. It is 1 but for a softmax
// under cross-entropy.
Sharpness FitSharpness(const Outputs& outputs, std::span<const float> sums,
                       const Examples& examples, std::span<const std::uint32_t> rows);

}  // namespace lamella::net
