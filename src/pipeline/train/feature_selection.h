#pragma once

// Feature selection (--select). A filter ranks the attributes by their mutual information with the
// targets, and a wrapper tries the learner itself. An attribute is what a user would
// call one feature: usually a column, with all the inputs that it is encoded as.

#include "pipeline/train/preprocessing.h"
#include "pipeline/train/run_context.h"

namespace lamella {

// Chooses attributes on the training rows `rows`, in at most `time_share` of the time that is left.
// It narrows the encoders in `preprocessing` to those attributes, and adds a note that lists them.
void SelectFeatures(const TrainPlan& plan, RunContext& context, const Dataset& data,
                    const Rows& rows, double time_share, Preprocessing& preprocessing);

}  // namespace lamella
