#pragma once

#include <limits>
#include <optional>

#include "base/archive.h"
#include "lamella/learner/fit_report.h"
#include "net/options.h"

namespace lamella::net {

// Decides from each epoch's losses whether it is the best so far, and whether to go on.
class EarlyStopping {
 public:
  struct Verdict {
    bool best = false;  // by validation loss, or by training loss if there is none
    std::optional<StopReason> stop;
  };

  // Keeps a reference to the options. `initial_loss` is that of the untrained net.
  EarlyStopping(const Options& options, double initial_loss);

  Verdict Update(double training_loss, std::optional<double> validation_loss);

  // As of the last verdict.
  [[nodiscard]] std::optional<StopReason> Reason() const;

  // What the adaptive schedule has multiplied the learning rate by.
  [[nodiscard]] double rate_factor() const { return rate_factor_; }

  void Serialize(Archive& archive) {
    archive.Serialize(initial_loss_, best_loss_, last_loss_, rate_factor_, epochs_, unimproved_,
                      unchanged_, soaring_);
  }

  // Whether weights with this training loss may be handed out: not if it is far above the
  // untrained net's.
  [[nodiscard]] bool Sound(double training_loss) const;

 private:
  [[nodiscard]] bool OutOfPatience() const;

  const Options& options_;
  double initial_loss_;
  double best_loss_ = std::numeric_limits<double>::infinity();
  double last_loss_ = std::numeric_limits<double>::infinity();
  double rate_factor_ = 1;
  int epochs_ = 0;
  // Lengths of the current runs of epochs.
  int unimproved_ = 0;
  int unchanged_ = 0;
  int soaring_ = 0;
};

}  // namespace lamella::net
