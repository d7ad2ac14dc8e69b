#pragma once

// A RunContext holds what changes while a TrainPlan is carried out: the clock, the threads, the
// checkpoint file, and the notes and warnings so far. Each call of Train, CrossValidate or Tune has
// one. Fits that run side by side within such a call each have their own, so none needs a lock.

#include <optional>

#include "base/parallel/thread_pool.h"
#include "base/stopwatch.h"
#include "lamella/base/diagnostic.h"
#include "pipeline/train/checkpoints.h"

namespace lamella {

struct RunContext {
  // Starts the clock, and keeps a reference to `control`.
  RunContext(const Control& control, std::optional<double> seconds)
      : time_limit(seconds), pool(control) {}

  // The seconds until the time limit, if there is one. The result is negative once it has passed.
  [[nodiscard]] std::optional<double> TimeLeft() const {
    return time_limit ? std::optional(*time_limit - clock.Seconds()) : std::nullopt;
  }

  const Stopwatch clock;
  const std::optional<double> time_limit;
  ThreadPool pool;
  std::optional<Checkpoints> checkpoints;  // present with --checkpoint or --resume
  Diagnostics diagnostics;
};

}  // namespace lamella
