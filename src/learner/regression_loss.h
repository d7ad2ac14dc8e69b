#pragma once

// The losses for regression that nets and linear models share, and their options. The last three
// are those of generalised linear models with a log link: the score f is the logarithm of the mean.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "features/examples.h"
#include "ir/program.h"
#include "lamella/base/options.h"

namespace lamella {

struct LearnerTraits;

// A row's loss, and its first two derivatives with respect to the score.
struct LossDerivatives {
  double value;
  double derivative;
  double curvature;
};

// The inverse of the log link. The limit keeps a wild input from overflowing a float.
inline constexpr double kMaxLogMean = 60;
inline double MeanFromLog(double score) {
  return std::exp(std::clamp(score, -kMaxLogMean, kMaxLogMean));
}
inline ops::Value MeanFromLog(ops::Value score) {
  return Exp(Clamp(score, -kMaxLogMean, kMaxLogMean));
}

// Returns half the Tweedie deviance of y from the mean exp(log_mean), for a power in [1, 2].
LossDerivatives HalfDeviance(double power, double y, double log_mean);

// One target's loss, on the scale of the encoded target. It is never negative.
struct RegressionLoss {
  enum class Kind { kSquared, kAbsolute, kHuber, kPoisson, kGamma, kTweedie };

  Kind kind = Kind::kSquared;
  double delta = 1;             // where the Huber loss turns from quadratic to linear
  std::optional<double> power;  // as in RegressionSpec

  // Under a log link, the caller adds the row's Inputs::LogExposure to the score.
  [[nodiscard]] LossDerivatives At(double target, double score) const;
};

// The values of --loss that are for regression alone.
inline constexpr std::array<std::pair<std::string_view, RegressionLoss::Kind>, 5>
    kRegressionLossNames = {{{"absolute", RegressionLoss::Kind::kAbsolute},
                             {"huber", RegressionLoss::Kind::kHuber},
                             {"poisson", RegressionLoss::Kind::kPoisson},
                             {"gamma", RegressionLoss::Kind::kGamma},
                             {"tweedie", RegressionLoss::Kind::kTweedie}}};

// The choice of a loss. Each learner binds `kind` itself, since its --loss has other values too.
struct RegressionLossOptions {
  RegressionLoss::Kind kind = RegressionLoss::Kind::kSquared;
  std::optional<double> huber_delta;  // in the target's own units
  std::optional<double> tweedie_power;

  std::vector<Option> Declare();  // all but `kind`

  // Throws UsageError if an option does not go with the kind of loss.
  void Check() const;

  // Says which targets the loss accepts, and how they must be scaled for it.
  void AdjustTraits(LearnerTraits& traits) const;

  [[nodiscard]] RegressionLoss For(const Examples& training, std::size_t target) const;

 private:
  [[nodiscard]] std::optional<double> Power() const;
};

}  // namespace lamella
