// The heads whose first unit predicts a number, under one of the losses for regression.

#include <limits>

#include "learner/regression_loss.h"
#include "net/heads/head.h"

namespace lamella::net {
namespace {

using ops::Value;

// One unit that predicts the target itself.
class PointHead : public Head {
 public:
  PointHead(const HeadConfig& config, const RegressionLossOptions& options)
      : Head(config), options_(options) {}

  // Maps the range of the training targets into that of a bounded activation, unless it fits.
  void FitToTargets(const Examples& training, double /*label_smoothing*/) override {
    constexpr float kMargin = 0.1F;  // an activation reaches the ends of its range only at infinity
    loss_ = options_.For(training, target);
    if (activation == OutputActivation::kLinear) return;
    float low = std::numeric_limits<float>::max();
    float high = -low;
    for (std::size_t row = 0; row < training.rows(); ++row) {
      low = std::min(low, training.TargetsOf(row)[target]);
      high = std::max(high, training.TargetsOf(row)[target]);
    }
    if (low >= LowEnd() && high <= 1) return;
    scale = high > low ? (high - low) / (1 - LowEnd() - 2 * kMargin) : 1;
    offset = low - scale * (LowEnd() + kMargin);
  }

  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      return PointLossAndGradient(logits[0], Wanted(batch.examples, row), factor);
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    *out = offset + scale * Activated(logits[0]);
    return out + 1;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    return LowerActivation(logits) * double{scale} + double{offset};
  }

  [[nodiscard]] std::optional<float> UnitTarget(const Examples& examples, std::size_t row,
                                                std::size_t unit) const override {
    return unit == 0 ? std::optional(Wanted(examples, row)) : std::nullopt;
  }

 protected:
  [[nodiscard]] float Wanted(const Examples& examples, std::size_t row) const {
    return (examples.TargetsOf(row)[target] - offset) / scale;
  }

  float PointLossAndGradient(float& logit, float wanted, float factor) const {
    if (FollowsActivation(loss)) return UnitLossAndGradient(logit, wanted, factor);
    const LossDerivatives at = loss_.At(wanted, logit);
    logit = factor * static_cast<float>(at.derivative);
    return static_cast<float>(at.value);
  }

 private:
  RegressionLossOptions options_;
  RegressionLoss loss_;
};

// Adds a second unit, which is the logarithm of the expected absolute error s. Its gradient is that
// of the auxiliary loss kWeight (s - |error| log s), with the error held constant. That loss never
// moves the first unit, and it is left out of the loss that chooses the epoch.
class LocationScaleHead final : public PointHead {
 public:
  using PointHead::PointHead;

  void AddLossAndGradient(const Batch& batch) const override {
    constexpr float kWeight = 0.1F;
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      const float wanted = Wanted(batch.examples, row);
      logits[1] = factor * kWeight * (ErrorOf(logits[1]) - std::abs(logits[0] - wanted));
      return PointLossAndGradient(logits[0], wanted, factor);
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    *out++ = logits[0];
    *out++ = ErrorOf(logits[1]);
    *out++ = 0;
    return out;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    return ops::Concat(
        {logits[0], Exp(Min(logits[1], double{kMaxLogit}) + double{kStart}), Gather(logits, {-1})});
  }

  [[nodiscard]] Direction DirectionOf(std::size_t unit) const override {
    return unit == 0 ? Direction::kUp : Direction::kAny;
  }

 private:
  static constexpr float kStart = -1;  // typical errors are well under the target's deviation
  static constexpr float kMaxLogit = 20;

  static float ErrorOf(float logit) { return std::exp(std::min(logit, kMaxLogit) + kStart); }
};

// One unit that predicts the logarithm of the mean, under a Poisson, gamma or Tweedie loss.
class LogLinkHead final : public Head {
 public:
  LogLinkHead(const HeadConfig& config, double power) : Head(config), power_(power) {}

  void FitToTargets(const Examples& training, double /*label_smoothing*/) override {
    offset = LogOfMeanRate(training, target);
  }

  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      const double score = offset + logits[0] + batch.examples.inputs.LogExposure(row);
      const LossDerivatives at = HalfDeviance(power_, batch.examples.TargetsOf(row)[target],
                                              std::clamp(score, -kMaxScore, kMaxScore));
      logits[0] = factor * static_cast<float>(at.derivative);
      return static_cast<float>(at.value);
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    *out = static_cast<float>(MeanFromLog(offset + logits[0]));
    return out + 1;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    return MeanFromLog(logits + double{offset});
  }

  [[nodiscard]] Derivatives DerivativesAt(float logit) const override {
    const auto mean = static_cast<float>(MeanFromLog(offset + logit));
    return {mean, mean};
  }

 private:
  static constexpr double kMaxScore = 30;  // so that the square of a gradient fits in a float

  double power_;
};

// An autoencoder's head: one unit for each input, under the squared loss. Its predictor reads the
// activations and calls neither Predict() nor LowerPrediction().
class ReconstructionHead final : public PointHead {
 public:
  explicit ReconstructionHead(const HeadConfig& config) : PointHead(config, {}) {}

  void FitToTargets(const Examples& /*training*/, double /*label_smoothing*/) override {}

  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      float sum = 0;
      batch.examples.inputs.ForEachInput(row, [&](std::size_t k, float input) {
        sum += UnitLossAndGradient(logits[k], input, factor);
      });
      return sum;
    });
  }

  [[nodiscard]] std::optional<float> UnitTarget(const Examples& examples, std::size_t row,
                                                std::size_t unit) const override {
    float found = 0;
    examples.inputs.ForEachInput(
        row, [&](std::size_t k, float input) { found = k == unit ? input : found; });
    return found;
  }
};

}  // namespace

float LogOfMeanRate(const Examples& training, std::size_t target) {
  double total = 0;
  double exposure = 0;
  for (std::size_t row = 0; row < training.rows(); ++row) {
    total += training.Weight(row) * training.TargetsOf(row)[target];
    exposure += training.Weight(row) * std::exp(training.inputs.LogExposure(row));
  }
  return total > 0 ? static_cast<float>(std::log(total / exposure)) : 0;
}

std::unique_ptr<Head> MakePointHead(HeadConfig config, const RegressionSpec& spec,
                                    const RegressionLossOptions& loss) {
  if (spec.power) return std::make_unique<LogLinkHead>(config, *spec.power);
  if (spec.family == DistributionFamily::kPoint) return std::make_unique<PointHead>(config, loss);
  config.units = 2;
  return std::make_unique<LocationScaleHead>(config, loss);
}

std::unique_ptr<Head> MakeReconstructionHead(HeadConfig config, std::size_t inputs) {
  config.units = inputs;
  config.loss = Loss::kSquared;
  return std::make_unique<ReconstructionHead>(config);
}

}  // namespace lamella::net
