#pragma once

// Random restarts (--restarts): several fits to the same rows that differ only in their seed.

#include "pipeline/train/trainer.h"

namespace lamella {

// Runs the learner as often as --restarts says, sharing out the time that is left, and keeps the
// best run or averages them all. Runs are compared on the rows that chose their epoch: the
// validation rows, or else the members' folds. Without either, they are compared on training rows.
// The result also has the trainer's notes and warnings.
FitResult FitWithRestarts(const Trainer& trainer);

}  // namespace lamella
