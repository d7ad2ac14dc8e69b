#pragma once

#include <memory>

#include "base/aligned.h"
#include "base/tensors.h"
#include "learner/learner.h"
#include "net/network.h"

namespace lamella::net {

// It gives the output units the mean of the members' sums.
std::unique_ptr<const Predictor> MakePredictor(Network network, std::vector<Floats> members);

// The inverse of Predictor::Save. Throws Error unless the tensors fit the options and the shapes.
std::unique_ptr<const Predictor> RestorePredictor(const InputShape& inputs,
                                                  const TargetShape& targets,
                                                  const Options& options, const Tensors& tensors);

}  // namespace lamella::net
