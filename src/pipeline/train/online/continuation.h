#pragma once

// An online model can go on learning from new rows (--continue). The new run must encode those rows
// exactly as the model's first run did, so it takes most of its options from the model.

#include "lamella/pipeline/train.h"

namespace lamella {

// Gives `options` the learner, targets and scaling of the model in `options.from`, and those of its
// learner settings that are not given anew. Throws UsageError if the model cannot be continued, or
// if the options would change its columns.
void InheritFromModel(TrainOptions& options);

}  // namespace lamella
