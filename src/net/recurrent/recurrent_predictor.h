#pragma once

#include <memory>
#include <vector>

#include "learner/learner.h"
#include "net/recurrent/recurrent.h"

namespace lamella::net {

// It predicts from the mean of its members' sums.
std::unique_ptr<const Predictor> MakePredictor(std::unique_ptr<const Recurrent> net,
                                               std::vector<Floats> members);

// The inverse of its Save. Throws Error unless the tensors fit the net.
std::vector<Floats> RestoreMembers(const Recurrent& net, std::size_t count, const Tensors& tensors);

}  // namespace lamella::net
