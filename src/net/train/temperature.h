#pragma once

// Temperature scaling, which calibrates a classifier's probabilities by multiplying its logits by
// one factor that is fitted on validation rows.

#include <cstdint>
#include <span>
#include <vector>

#include "features/examples.h"
#include "net/outputs.h"

namespace lamella::net {

// For each output unit, the factor on its logit: one over the temperature of its head.
using InverseTemperatures = std::vector<float>;

// Returns the factors that minimise the loss of these rows, whose `logits` are rows x units. The
// factor is 1 for every head that is not a softmax under cross-entropy.
InverseTemperatures FitInverseTemperatures(const Outputs& outputs, std::span<const float> logits,
                                           const Examples& examples,
                                           std::span<const std::uint32_t> rows);

}  // namespace lamella::net
