#pragma once

#include <memory>

#include "base/aligned.h"
#include "base/tensors.h"
#include "learner/learner.h"
#include "net/network.h"

namespace lamella::net {

std::unique_ptr<const Predictor> MakePredictor(Network network, Floats parameters);

// The inverse of Predictor::Save. Throws Error unless the tensors fit the network.
std::unique_ptr<const Predictor> RestorePredictor(Network network, const Tensors& tensors);

}  // namespace lamella::net
