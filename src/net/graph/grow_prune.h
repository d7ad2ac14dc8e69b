#pragma once

// Training in stages, between which a net gains units, or loses units or weights.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "net/ensemble_group.h"
#include "net/train/ensemble_trainer.h"

namespace lamella::net {

// Descends from the members that the breeds have, if any, for at most so many seconds.
using Stage =
    std::function<TrainingResult(std::span<EnsembleGroup> groups, std::optional<double> seconds)>;

// Adds one unit at a time to the last hidden layer that can change its size, and keeps the smallest
// net that no later one clearly beat. Requires held-out rows.
TrainingResult Grow(std::vector<EnsembleGroup>& groups, const Stage& stage,
                    const FitContext& context);

// Trains, and then takes turns at removing what matters least and training again.
TrainingResult Prune(std::vector<EnsembleGroup>& groups, const Examples& training,
                     const Stage& stage, const FitContext& context);

}  // namespace lamella::net
