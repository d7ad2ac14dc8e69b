#pragma once

// A model of a series, on the whole of a table.

#include "pipeline/train/job.h"

namespace lamella {

Trained TrainOnSeries(Job& job, const Table& table);

}  // namespace lamella
