#include "learner/regression_loss.h"

#include "base/bind.h"
#include "base/fail.h"
#include "learner/learner.h"

namespace lamella {

using enum RegressionLoss::Kind;

// With the mean m, the derivative is m^(2 - p) - y m^(1 - p).
LossDerivatives HalfDeviance(double power, double y, double log_mean) {
  if (power == 1) {
    const double mean = std::exp(log_mean);
    return {mean - y + (y > 0 ? y * (std::log(y) - log_mean) : 0), mean - y, mean};
  }
  const double own = y > 0 ? y * std::exp((1 - power) * log_mean) : 0;
  if (power == 2) return {own - 1 - std::log(y) + log_mean, 1 - own, own};
  const double other = std::exp((2 - power) * log_mean);
  const double saturated = y > 0 ? std::pow(y, 2 - power) / ((power - 1) * (2 - power)) : 0;
  return {other / (2 - power) + own / (power - 1) - saturated, other - own,
          (2 - power) * other + (power - 1) * own};
}

LossDerivatives RegressionLoss::At(double target, double score) const {
  if (power) return HalfDeviance(*power, target, score);
  const double error = score - target;
  const double size = std::abs(error);
  if (kind == kAbsolute) return {size, error == 0 ? 0 : std::copysign(1.0, error), 0};
  if (kind == kHuber && size > delta) {
    return {delta * (size - delta / 2), std::copysign(delta, error), 0};
  }
  return {error * error / 2, error, 1};
}

std::vector<Option> RegressionLossOptions::Declare() {
  return {BindNumber("huber-delta", huber_delta, Above(0),
                     "Where the Huber loss turns from squared to absolute. It is an error in the "
                     "target's units. Auto is a quarter of the target's spread."),
          BindNumber("tweedie-power", tweedie_power, {.low = 1, .high = 2, .excludes_low = true},
                     "The power of the Tweedie loss, between 1 and 2. The variance is taken to "
                     "grow as the mean to this power. Auto is 1.5.")};
}

void RegressionLossOptions::Check() const {
  RefuseIf(huber_delta && kind != kHuber, "--huber-delta is for --loss huber");
  RefuseIf(tweedie_power && kind != kTweedie, "--tweedie-power is for --loss tweedie");
}

std::optional<double> RegressionLossOptions::Power() const {
  if (kind == kTweedie) return tweedie_power.value_or(1.5);
  if (kind == kGamma) return 2;
  return kind == kPoisson ? std::optional(1.0) : std::nullopt;
}

void RegressionLossOptions::AdjustTraits(LearnerTraits& traits) const {
  if (kind == kSquared) return;
  traits.targets = AcceptedTargets::kNumbers;
  traits.encoding.regression.power = Power();
  if (!Power()) traits.encoding.target_scaling = TargetScaling::kRobust;
}

RegressionLoss RegressionLossOptions::For(const Examples& training, std::size_t target) const {
  if (kind != kHuber) return {.kind = kind, .power = Power()};
  return {kind, huber_delta ? *huber_delta / training.units[target] : training.spreads[target] / 4};
}

}  // namespace lamella
