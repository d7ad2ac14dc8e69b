#pragma once

// EarlyStopping follows a run's losses from epoch to epoch. It says whether an epoch is the best so
// far and whether training should stop, detects divergence, and drives the adaptive learning rate.

#include <limits>
#include <optional>

#include "base/archive.h"
#include "lamella/learner/fit_report.h"
#include "net/options.h"

namespace lamella::net {

class EarlyStopping {
 public:
  // Keeps a reference to the options. `initial_loss` is the loss of the untrained net.
  EarlyStopping(const Options& options, double initial_loss);

  // Records an epoch's losses. Returns whether the epoch is the best so far, by its validation
  // loss, or by its training loss if there is no validation loss.
  bool Update(double training_loss, std::optional<double> validation_loss);

  // Returns why training should stop after the last epoch recorded, if it should.
  [[nodiscard]] std::optional<StopReason> Reason() const;

  // Whether weights with this training loss are fit to keep. They are not if the loss is far above
  // that of the untrained net.
  [[nodiscard]] bool IsAcceptable(double training_loss) const;

  // The factor by which the adaptive schedule has reduced the learning rate.
  [[nodiscard]] double rate_factor() const { return rate_factor_; }

  void Serialize(Archive& archive) {
    archive.Serialize(initial_loss_, best_loss_, last_loss_, rate_factor_, epochs_, unimproved_,
                      unchanged_, exploded_);
  }

 private:
  [[nodiscard]] bool OutOfPatience() const;

  const Options& options_;
  double initial_loss_;
  double best_loss_ = std::numeric_limits<double>::infinity();
  double last_loss_ = std::numeric_limits<double>::infinity();  // the last training loss
  double rate_factor_ = 1;
  int epochs_ = 0;
  // These count the latest consecutive epochs in which the loss did not improve, did not change, or
  // was far too high.
  int unimproved_ = 0;
  int unchanged_ = 0;
  int exploded_ = 0;
};

}  // namespace lamella::net
