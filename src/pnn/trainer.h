#pragma once

// Fits the net of one target: it chooses the centres, and then the widths.

#include <cstddef>
#include <cstdint>

#include "base/parallel/fit_monitor.h"
#include "learner/learner.h"
#include "pnn/options.h"
#include "pnn/predictor.h"
#include "pnn/training_set.h"
#include "pnn/widths.h"

namespace lamella::pnn {

struct TrainResult {
  Head head;
  OutOfFold out_of_fold;  // of this target alone
  StopReason stop = StopReason::kConverged;
  std::size_t steps = 0;
};

// If the monitor stops it, the result has the best widths so far.
TrainResult Train(const TrainingSet& set, const WidthLayout& layout, const Options& options,
                  std::uint64_t seed, ThreadPool& pool, FitMonitor& monitor);

}  // namespace lamella::pnn
