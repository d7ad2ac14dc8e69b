#pragma once

// The neural-network learners, as the registry of learners makes them.

#include <memory>

#include "learner/learner.h"

namespace lamella::net {

// `mlp` and `backprop` are two sets of defaults for the same feed-forward learner. `mlp` is an
// ensemble with embeddings and calibration, sized to the table by the rules in net/recipe.h.
std::unique_ptr<Learner> MakeMlp();

// `backprop` is a single plain net that does just what its options say.
std::unique_ptr<Learner> MakeBackprop();

}  // namespace lamella::net
