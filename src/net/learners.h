#pragma once

// Two sets of defaults over one engine.

#include <memory>

#include "learner/learner.h"

namespace lamella::net {

// The strongest recipe we have.
std::unique_ptr<Learner> MakeMlp();

// A plain net that does just what its options say.
std::unique_ptr<Learner> MakeBackprop();

}  // namespace lamella::net
