#pragma once

#include <span>
#include <vector>

#include "net/breed.h"
#include "net/train/trainable.h"

namespace lamella::net {

// Feed-forward nets, whose lessons are rows. They keep references to the breeds. Weights that are
// zero at a given start stay so if the options prune weights.
std::vector<Cohort> CohortsOf(std::span<Breed> breeds);

}  // namespace lamella::net
