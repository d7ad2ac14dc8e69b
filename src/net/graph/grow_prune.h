#pragma once

// Training in stages, between which a net's structure changes: --grow adds hidden units, and
// --prune removes units or weights.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "learner/learner.h"
#include "net/ensemble_group.h"

namespace lamella::net {

// Runs one stage of training, for at most `seconds`. It continues from the members' parameters if
// the groups have any.
using Stage =
    std::function<FittedPredictor(std::span<EnsembleGroup> groups, std::optional<double> seconds)>;

// Adds one unit at a time to the last hidden layer that can be resized, and keeps the smallest net
// that no larger one clearly beat. Requires validation rows.
FittedPredictor Grow(std::vector<EnsembleGroup>& groups, const Stage& stage,
                     const FitContext& context);

// Trains the full net, and then alternates between pruning and fine-tuning for a few rounds.
FittedPredictor Prune(std::vector<EnsembleGroup>& groups, const Examples& training,
                      const Stage& stage, const FitContext& context);

}  // namespace lamella::net
