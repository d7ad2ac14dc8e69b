#pragma once

// Out-of-core training: the driver for an online learner whose data does not fit in its buffer.
//
// A single pass in the file's order learns from each chunk as it is read. Otherwise the rows are
// first copied to a Spool on disk, which can replay them shuffled in every epoch. In both cases the
// encoders are fitted once, on a sample, so the model does not depend on the number of threads.

#include "pipeline/train/online/feed.h"
#include "pipeline/train/run_context.h"

namespace lamella {

// `start` holds the rows that Feed::ReadStart returned. If the feed ends with an error, the model
// has learned from the rows before the bad line.
Trained TrainOnStream(const TrainPlan& plan, RunContext& context, Feed& feed, Table start);

}  // namespace lamella
