#pragma once

#include <memory>

#include "learner/learner.h"

namespace lamella::net {

// These two are sets of defaults over one feed-forward net. This is the strongest recipe we have.
std::unique_ptr<Learner> MakeMlp();

// A plain net that does just what its options say.
std::unique_ptr<Learner> MakeBackprop();

}  // namespace lamella::net
