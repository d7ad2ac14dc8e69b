#pragma once

#include <cstdint>

#include "base/aligned.h"
#include "base/archive.h"
#include "kernels/optimizer.h"
#include "net/optim/gradient.h"
#include "net/options.h"

namespace lamella::net {

// Moves parameters by their gradient, and keeps their running average.
class Optimizer {
 public:
  // Keeps references to the first two. Requires that no option is still "auto". Parameters stay
  // zero where the mask is, unless that is empty.
  Optimizer(const Options& options, Floats& parameters, Floats mask = {});
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  // Begins a step. `progress` runs from 0 towards 1 over the planned steps, and
  // `rate_factor` multiplies the learning rate.
  void NextStep(double progress, double rate_factor = 1);

  // Applies the current step to each piece that it is given.
  [[nodiscard]] const GradientSink& sink() const { return sink_; }

  // The parameters to predict with: the average, if one is kept.
  [[nodiscard]] Floats& result() { return average_.size() > 0 ? average_ : parameters_; }

  void Serialize(Archive& archive) {
    archive.Serialize(first_, second_, average_, beta1_power_, beta2_power_, averaging_power_);
  }

 private:
  void Apply(const GradientPiece& piece);

  const Options& options_;
  Floats& parameters_;
  Floats first_;
  Floats second_;
  Floats average_;
  Floats mask_;
  GradientSink sink_;
  // beta1^t, beta2^t and averaging^t after t steps.
  double beta1_power_ = 1;
  double beta2_power_ = 1;
  double averaging_power_ = 1;
  kernels::OptimizerStep for_weights_;
  kernels::OptimizerStep for_biases_;  // the same, without penalty or decay
};

}  // namespace lamella::net
