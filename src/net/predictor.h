#pragma once

#include <memory>
#include <vector>

#include "learner/learner.h"
#include "net/breed.h"

namespace lamella::net {

// It gives the output units the mean of the members' sums.
std::unique_ptr<const Predictor> MakePredictor(std::vector<Breed> breeds);

}  // namespace lamella::net
