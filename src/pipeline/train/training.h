#pragma once

#include "pipeline/train/job.h"

namespace lamella {

// From labelled rows to a scored model: it splits them, fits, scores, and perhaps fits again. Its
// notes go to the job.
Trained TrainOnRows(Job& job, const Labelled& data);

}  // namespace lamella
