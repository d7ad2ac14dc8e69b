#pragma once

// Optimizer applies SGD with momentum, Adam or AdamW to a flat buffer of parameters, with the
// learning-rate schedule, weight decay and an exponential moving average of the weights. It
// receives the gradient piece by piece, as a GradientSink.

#include "base/aligned.h"
#include "base/archive.h"
#include "kernels/optimizer.h"
#include "net/optim/constraints.h"
#include "net/optim/gradient.h"
#include "net/options.h"

namespace lamella::net {

class Optimizer {
 public:
  // Keeps references to the first two. Requires that no option is still "auto". The parameters
  // must satisfy the constraints. They then always do, and so does their moving average, because
  // the feasible set is convex.
  Optimizer(const Options& options, Floats& parameters, Constraints constraints = {});
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  // Begins a step. `progress` runs from 0 towards 1 over the planned steps, and
  // `rate_factor` multiplies the learning rate.
  void NextStep(double progress, double rate_factor = 1);

  // Returns the sink that applies the current step to each piece of the gradient.
  [[nodiscard]] const GradientSink& sink() const { return sink_; }

  // Returns the parameters to predict with, which are the moving average if one is kept.
  [[nodiscard]] Floats& result() { return average_.size() > 0 ? average_ : parameters_; }

  void Serialize(Archive& archive) {
    archive.Serialize(first_moment_, second_moment_, average_, beta1_power_, beta2_power_,
                      averaging_power_);
  }

 private:
  void Apply(const GradientPiece& piece);

  const Options& options_;
  Floats& parameters_;
  // These mirror the parameter buffer, or are empty if the options have no use for them.
  Floats first_moment_;  // or the velocity of SGD
  Floats second_moment_;
  Floats average_;
  Constraints constraints_;
  GradientSink sink_;
  // beta1^t, beta2^t and averaging^t after t steps.
  double beta1_power_ = 1;
  double beta2_power_ = 1;
  double averaging_power_ = 1;
  kernels::OptimizerStep for_weights_;
  kernels::OptimizerStep for_biases_;  // the same, without penalty or decay
};

}  // namespace lamella::net
