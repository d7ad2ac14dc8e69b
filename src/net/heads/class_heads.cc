// The heads for classification.

#include <vector>

#include "net/heads/head.h"

namespace lamella::net {
namespace {

using enum OutputActivation;
using ops::Value;

// Classification by independent units, one for each class against the rest. Two classes share a
// single unit, which stands for the second.
class OneVsRestHead final : public Head {
 public:
  using Head::Head;

  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      float sum = 0;
      for (std::size_t k = 0; k < units; ++k) {
        sum += UnitLossAndGradient(logits[k], *UnitTarget(batch.examples, row, k), factor);
      }
      return sum;
    });
  }

  // Maps each activation to [0, 1], and normalises these to sum to one.
  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    const auto confidence = [&](std::size_t k) {
      return (Activated(logits[k]) - LowEnd()) / (1 - LowEnd());
    };
    if (units == 1) {
      out[1] = std::clamp(confidence(0), 0.0F, 1.0F);
      out[0] = 1 - out[1];
      return out + 2;
    }
    std::size_t best = 0;
    for (std::size_t k = 0; k < units; ++k) best = logits[k] > logits[best] ? k : best;
    float total = 0;
    for (std::size_t k = 0; k < units; ++k) {
      // The floor keeps the total above zero, and the strongest unit ahead when no unit is on.
      total += out[k] = std::max(confidence(k), 0.0F) + (k == best ? 2e-6F : 1e-6F);
    }
    for (std::size_t k = 0; k < units; ++k) out[k] /= total;
    return out + units;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    const Value outputs = LowerActivation(logits);
    const Value confidence = activation == kTanh ? (outputs + 1.0) / 2.0 : outputs;
    if (units == 1) return ops::Concat({1.0 - Clamp(confidence, 0, 1), Clamp(confidence, 0, 1)});
    const Value clipped = Max(confidence, 0.0);
    const Value floored = clipped + (OneHot(ArgMax(logits), units) + 1.0) * 1e-6;
    return floored / Sum(floored);
  }

  [[nodiscard]] std::optional<float> UnitTarget(const Examples& examples, std::size_t row,
                                                std::size_t unit) const override {
    return examples.LabelOf(row, target) == (units == 1 ? 1 : unit) ? 1 : LowEnd();
  }
};

// Classification by a softmax over one unit for each class.
class SoftmaxHead final : public Head {
 public:
  using Head::Head;

  // Label smoothing spreads part of each label over the classes in proportion to their frequencies,
  // since equal parts would swamp a rare class.
  void FitToTargets(const Examples& training, double label_smoothing) override {
    if (label_smoothing == 0 || loss != Loss::kCrossEntropy) return;
    std::vector<double> prior(units);
    for (std::size_t row = 0; row < training.rows(); ++row) {
      prior[training.LabelOf(row, target)] +=
          label_smoothing * training.RelativeWeight(row) / static_cast<double>(training.rows());
    }
    smoothing_ = static_cast<float>(label_smoothing);
    prior_.assign(prior.begin(), prior.end());
  }

  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      const std::size_t label = batch.examples.LabelOf(row, target);
      return loss == Loss::kCrossEntropy ? CrossEntropy(logits, label, factor)
                                         : SquaredError(logits, label, factor);
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    Softmax(logits, out);
    return out + units;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    return LowerActivation(logits);
  }

  [[nodiscard]] std::optional<float> UnitTarget(const Examples& examples, std::size_t row,
                                                std::size_t unit) const override {
    return examples.LabelOf(row, target) == unit ? 1 : 0;
  }

  // Requires two classes, of which the second is the one predicted.
  [[nodiscard]] Direction DirectionOf(std::size_t unit) const override {
    return unit == 0 ? Direction::kDown : Direction::kUp;
  }

 private:
  // L = -log p[label], so dL/dz = p - t. Only the gradient is for the smoothed label t.
  [[nodiscard]] float CrossEntropy(const HeadRow<float>& z, std::size_t label, float factor) const {
    const float label_logit = z[label];
    const float log_sum_exp = Softmax(z, z);
    z[label] -= 1 - smoothing_;
    for (std::size_t k = 0; k < prior_.size(); ++k) z[k] -= prior_[k];
    for (std::size_t k = 0; k < z.size; ++k) z[k] *= factor;
    return log_sum_exp - label_logit;
  }

  // L = sum (p - t)^2 / 2, so dL/dz = p ((p - t) - sum p (p - t)).
  static float SquaredError(const HeadRow<float>& z, std::size_t label, float factor) {
    Softmax(z, z);
    const auto error = [&](std::size_t k) { return z[k] - (k == label ? 1.0F : 0.0F); };
    float sum = 0;
    float mean_error = 0;
    for (std::size_t k = 0; k < z.size; ++k) {
      sum += error(k) * error(k) / 2;
      mean_error += z[k] * error(k);
    }
    for (std::size_t k = 0; k < z.size; ++k) z[k] *= factor * (error(k) - mean_error);
    return sum;
  }

  float smoothing_ = 0;
  std::vector<float> prior_;  // each class's part of `smoothing_`; empty without smoothing
};

}  // namespace

std::unique_ptr<Head> MakeClassHead(HeadConfig config, std::size_t classes) {
  config.units = classes;
  if (config.activation == kSoftmax) return std::make_unique<SoftmaxHead>(config);
  if (classes == 2) config.units = 1;
  return std::make_unique<OneVsRestHead>(config);
}

}  // namespace lamella::net
