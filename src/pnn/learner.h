#pragma once

// The pnn learner: Specht's probabilistic neural net for classes, and his general regression neural
// net, which is Nadaraya-Watson kernel regression, for numbers.

#include <memory>

#include "learner/learner.h"

namespace lamella::pnn {

std::unique_ptr<Learner> MakePnn();

}  // namespace lamella::pnn
