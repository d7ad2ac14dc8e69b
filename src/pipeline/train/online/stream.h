#pragma once

#include "pipeline/train/online/feed.h"

namespace lamella {

// Trains an online learner on more rows than its buffer holds. `start` is what filled that buffer.
// If the feed has a fault, the model has learned from the rows before it.
Trained TrainOnStream(Job& job, Feed& feed, Table start);

}  // namespace lamella
