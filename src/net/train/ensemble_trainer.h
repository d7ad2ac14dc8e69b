#pragma once

// The training loop of every net, feed-forward or recurrent. It runs gradient descent on all the
// members of an ensemble, with early stopping, calibration, checkpoints and a time limit. A single
// net is an ensemble of one.

#include <cstdint>
#include <span>

#include "features/examples.h"
#include "learner/learner.h"
#include "net/train/objective.h"
#include "net/train/tracer.h"

namespace lamella::net {

// Trains the groups, which must be of one size and have no option that is still "auto". A group
// that already has members continues from them.
//
// If `folds` gives each training row a fold, member k of each group holds out fold k. Otherwise all
// members train on all the rows, and are scored on `validation`. `validation` and `tracer` may be
// null.
//
// Each group is left with the parameters of its epoch with the best validation loss, or of the last
// epoch if no rows are held out. After divergence it has the best usable ones, or else no members.
// The caller fills in the result's predictor and settings.
FittedPredictor TrainEnsemble(std::span<const MemberGroup> groups, const Examples& training,
                              std::span<const std::uint8_t> folds, const Examples* validation,
                              const FitContext& context, Tracer* tracer);

}  // namespace lamella::net
