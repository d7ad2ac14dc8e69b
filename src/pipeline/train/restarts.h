#pragma once

#include "pipeline/train/fitting.h"

namespace lamella {

// Runs the learner as often as --restarts says, and keeps the best run or mixes them. The judges
// are the `watched` rows of that table, or else a fit's own folds, or else its training rows.
Fit LearnWithRestarts(const Fitting& fitting, bool by_folds, const Table& table,
                      const Rows& watched);

}  // namespace lamella
