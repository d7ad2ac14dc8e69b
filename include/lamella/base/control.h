#pragma once

// Control lets a caller choose the number of threads for a call into the library, follow its
// Progress, and cancel it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

// A snapshot of a training run, as passed to Control::on_progress.
struct Progress {
  int epoch = 0;        // epochs finished
  int epochs = 0;       // epochs planned; the run may stop sooner
  double fraction = 0;  // of the work that is done, from 0 to 1
  double seconds = 0;
  std::size_t rows = 0;  // rows that an online learner has read or learned from
  // Mean losses of the last finished epoch.
  std::optional<double> training_loss;
  std::optional<double> validation_loss;
  // The optimality gap of the problem being solved, for solvers that have no epochs.
  std::optional<double> gap;
  std::string stage;  // which of many fits is running, such as "fold 3/5"

  [[nodiscard]] std::string Describe() const;  // such as "epoch 3/60  2 s  loss 0.31"
};

// Returns the number of CPUs that this process may use, by its affinity mask and its cgroup quota.
std::size_t AvailableCpus();

// The settings that decide how a call runs but never change its result. The callbacks are optional,
// and are called only on the caller's thread.
struct Control {
  std::optional<std::int64_t> threads;  // by default, the CPUs that this process may use
  // Called after each epoch, and about ten times a second within a long one.
  std::function<void(const Progress&)> on_progress;
  // Polled often, so it must be cheap. Return true to stop.
  std::function<bool()> should_stop;

  [[nodiscard]] bool Cancelled() const { return should_stop && should_stop(); }

  std::vector<Option> Declare();
};

}  // namespace lamella
