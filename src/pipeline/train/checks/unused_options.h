#pragma once

// Finds options that were given but had no effect, such as --hash without a column of text. They
// are not refused, because one command may serve many tables, or every cell of a grid.

#include "pipeline/train/plan.h"

namespace lamella {

// Returns a note for each option of the plan that could not affect the model that was trained.
Diagnostics CheckUnusedOptions(const TrainPlan& plan, const ModelInfo& model);

}  // namespace lamella
