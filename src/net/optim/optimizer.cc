#include "net/optim/optimizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lamella::net {
namespace {

constexpr double kEpsilon = 1e-8;
constexpr float kBelowOne = 1 - 0x1p-24F;

// Multiplies `power` by `base` and returns 1 - power, the bias correction of a moving average that
// began at zero.
double BiasCorrection(double& power, double base) {
  power = power < 1e-30 ? 0 : power * base;  // it would otherwise stall as a slow subnormal
  return 1 - power;
}

}  // namespace

Optimizer::Optimizer(const Options& options, Floats& parameters, Constraints constraints)
    : options_(options),
      parameters_(parameters),
      first_moment_(options.optimizer != OptimizerKind::kSgd || *options.momentum > 0
                        ? parameters.size()
                        : 0),
      second_moment_(options.optimizer != OptimizerKind::kSgd ? parameters.size() : 0),
      average_(options.averaging > 0 ? Floats(std::span<const float>(parameters)) : Floats()),
      constraints_(std::move(constraints)) {
  sink_.take = [this](const GradientPiece& piece) { Apply(piece); };
  for (const Floats* buffer : {&parameters_, &first_moment_, &second_moment_, &average_}) {
    if (buffer->size() > 0) sink_.buffers.push_back(buffer->data());
  }
}

void Optimizer::NextStep(double progress, double rate_factor) {
  double rate = *options_.learning_rate * rate_factor;
  if (options_.schedule == Schedule::kDecay) rate *= std::min(1.0, 2 * (1 - progress));

  kernels::OptimizerStep& step = for_biases_;
  step.averaging = static_cast<float>((1 - options_.averaging) /
                                      BiasCorrection(averaging_power_, options_.averaging));
  if (options_.optimizer == OptimizerKind::kSgd) {
    step.rate = static_cast<float>(rate);
    step.beta1 = static_cast<float>(*options_.momentum);
    step.nesterov = options_.nesterov == true;
  } else {
    // rate (m / c1) / (sqrt(v / c2) + eps) = (rate sqrt(c2) / c1) m / (sqrt(v) + eps sqrt(c2))
    // The corrections must match the betas as the kernel has them, in float.
    step.beta1 = std::min(static_cast<float>(*options_.beta1), kBelowOne);
    step.beta2 = std::min(static_cast<float>(*options_.beta2), kBelowOne);
    const double c1 = BiasCorrection(beta1_power_, step.beta1);
    const double root_c2 = std::sqrt(BiasCorrection(beta2_power_, step.beta2));
    step.rate = static_cast<float>(rate * root_c2 / c1);
    step.epsilon = static_cast<float>(kEpsilon * root_c2);
  }
  for_weights_ = step;
  for_weights_.penalty = static_cast<float>(options_.weight_penalty);
  for_weights_.shrink = static_cast<float>(1 - rate * *options_.weight_decay);
}

void Optimizer::Apply(const GradientPiece& piece) {
  const auto at = [&](Floats& all) { return all.size() > 0 ? &all[piece.offset] : nullptr; };
  const kernels::ParameterBlock block{.size = piece.values.size(),
                                      .gradient = piece.values.data(),
                                      .weights = at(parameters_),
                                      .first = at(first_moment_),
                                      .second = at(second_moment_),
                                      .average = at(average_),
                                      .mask = at(constraints_.mask),
                                      .signs = at(constraints_.signs)};
  kernels::OptimizerStep step =
      piece.kind == GradientPiece::Kind::kBiases ? for_biases_ : for_weights_;
  if (piece.rate_scale != 1 || piece.decay_scale != 1) {
    step.rate *= piece.rate_scale;
    step.shrink = 1 - (1 - step.shrink) * piece.decay_scale * piece.rate_scale;
  }
  // Sparse weights get so few steps that their moving average would stay near their initial values.
  if (piece.kind == GradientPiece::Kind::kSparseWeights) step.averaging = 1;
  if (options_.optimizer == OptimizerKind::kSgd) {
    kernels::SgdStep(step, block);
  } else {
    kernels::AdamStep(step, block);
  }
}

}  // namespace lamella::net
