#pragma once

// The Predictor of a fitted ensemble of recurrent nets. It averages the members' logits, and its
// state for a sequence is the members' states, one after another.

#include <cstddef>
#include <memory>
#include <vector>

#include "learner/predictor.h"
#include "net/recurrent/recurrent_net.h"

namespace lamella::net {

// `members` has the parameters of each member.
std::unique_ptr<const Predictor> MakePredictor(std::unique_ptr<const RecurrentNet> net,
                                               std::vector<Floats> members);

// The inverse of the predictor's Save. Throws Error unless the tensors fit `members` such nets.
std::unique_ptr<const Predictor> RestorePredictor(std::unique_ptr<RecurrentNet> net,
                                                  std::size_t members, const Tensors& tensors);

}  // namespace lamella::net
