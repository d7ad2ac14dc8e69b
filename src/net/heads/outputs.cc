#include "net/heads/outputs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "base/append.h"
#include "base/fail.h"

namespace lamella::net {
namespace {

using enum OutputActivation;
using ops::Value;

// Applies the activation of one unit. A softmax, which needs all the units, leaves the logit as it
// is.
float Activated(OutputActivation activation, float logit) {
  if (activation == kSigmoid) return 1 / (1 + std::exp(-logit));
  if (activation == kThreshold) return logit > 0 ? 1 : 0;
  return activation == kTanh ? std::tanh(logit) : logit;
}

// Returns h'(z), given h(z). A threshold unit takes 1, and so learns by the perceptron rule.
float DerivativeFromOutput(OutputActivation activation, float output) {
  if (activation == kSigmoid) return output * (1 - output);
  return activation == kTanh ? 1 - output * output : 1;
}

// The low end of a bounded activation's range. The high end is always 1.
float LowEnd(const Head& head) { return head.activation == kTanh ? -1 : 0; }

// Writes the softmax of `logits` to `out`, which may be the same, and returns their log-sum-exp.
template <class In, class Out>
float Softmax(const In& logits, const Out& out) {
  float largest = logits[0];
  for (std::size_t k = 1; k < logits.size; ++k) largest = std::max(largest, logits[k]);
  float total = 0;
  for (std::size_t k = 0; k < logits.size; ++k) total += out[k] = std::exp(logits[k] - largest);
  const float inverse = 1 / total;
  for (std::size_t k = 0; k < logits.size; ++k) out[k] *= inverse;
  return largest + std::log(total);
}

// Returns the loss of a unit that is independent of the others, and replaces its logit by `scale`
// times the derivative of that loss.
float UnitLossAndGradient(const Head& head, float& logit, float target, float scale) {
  const float z = logit;
  const float output = Activated(head.activation, z);
  const float error = output - target;
  if (head.loss == Loss::kSquared) {
    logit = scale * error * DerivativeFromOutput(head.activation, output);
    return error * error / 2;
  }
  logit = scale * error;
  // -t log o - (1 - t) log(1 - o), in a form that cannot overflow
  return std::max(z, 0.0F) - target * z + std::log1p(std::exp(-std::abs(z)));
}

// Adds loss_and_gradient(logits, example, scale) to the loss of each row of a batch.
template <class RowLoss>
void ForEachRow(const Head& head, const Head::Batch& batch, const RowLoss& loss_and_gradient) {
  for (std::size_t r = 0; r < batch.rows.size(); ++r) {
    const float scale = batch.scale * batch.examples.RelativeWeight(batch.rows[r]);
    batch.losses[r] += loss_and_gradient(head.In(batch.logits, r), batch.rows[r], scale);
  }
}

// Regression: one unit that predicts a number.
class PointHead : public Head {
 public:
  using Head::Head;

  // Maps the range of the training targets into that of a bounded activation, unless it fits.
  void FitToTargets(const Examples& training, double /*label_smoothing*/) override {
    constexpr float kMargin = 0.1F;  // an activation reaches the ends of its range only at infinity
    if (activation == kLinear) return;
    float low = std::numeric_limits<float>::max();
    float high = -low;
    for (std::size_t row = 0; row < training.rows(); ++row) {
      low = std::min(low, training.TargetsOf(row)[target]);
      high = std::max(high, training.TargetsOf(row)[target]);
    }
    if (low >= LowEnd(*this) && high <= 1) return;
    scale = high > low ? (high - low) / (1 - LowEnd(*this) - 2 * kMargin) : 1;
    offset = low - scale * (LowEnd(*this) + kMargin);
  }

  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(*this, batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      return UnitLossAndGradient(*this, logits[0], PointHead::UnitTarget(batch.examples, row, 0),
                                 factor);
    });
  }

  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    *out = offset + scale * Activated(activation, logits[0]);
    return out + 1;
  }

  [[nodiscard]] Value LowerPrediction(Value logits) const override {
    return LowerActivation(logits) * double{scale} + double{offset};
  }

  [[nodiscard]] float UnitTarget(const Examples& examples, std::size_t row,
                                 std::size_t /*unit*/) const override {
    return (examples.TargetsOf(row)[target] - offset) / scale;
  }
};

// An autoencoder's head: one unit for each input, under the squared loss. Its predictor reads the
// activations and calls neither Predict() nor LowerPrediction().
class ReconstructionHead final : public PointHead {
 public:
  using PointHead::PointHead;

  void FitToTargets(const Examples& /*training*/, double /*label_smoothing*/) override {}

  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(*this, batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      float sum = 0;
      batch.examples.inputs.ForEachInput(row, [&](std::size_t k, float input) {
        sum += UnitLossAndGradient(*this, logits[k], input, factor);
      });
      return sum;
    });
  }

  [[nodiscard]] float UnitTarget(const Examples& examples, std::size_t row,
                                 std::size_t unit) const override {
    float found = 0;
    examples.inputs.ForEachInput(
        row, [&](std::size_t k, float input) { found = k == unit ? input : found; });
    return found;
  }
};

// Classification by independent units, one for each class against the rest. Two classes share a
// single unit, which stands for the second.
class OneVsRestHead final : public Head {
 public:
  using Head::Head;

  void AddLossAndGradient(const Batch& batch) const override {
    ForEachRow(*this, batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
      float sum = 0;
      for (std::size_t k = 0; k < units; ++k) {
        sum += UnitLossAndGradient(*this, logits[k], UnitTarget(batch.examples, row, k), factor);
      }
      return sum;
    });
  }

  // Maps each activation to [0, 1], and normalises these to sum to one.
  float* Predict(const HeadRow<const float>& logits, float* out) const override {
    const auto confidence = [&](std::size_t k) {
      return (Activated(activation, logits[k]) - LowEnd(*this)) / (1 - LowEnd(*this));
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

  [[nodiscard]] float UnitTarget(const Examples& examples, std::size_t row,
                                 std::size_t unit) const override {
    return examples.LabelOf(row, target) == (units == 1 ? 1 : unit) ? 1 : LowEnd(*this);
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
    ForEachRow(*this, batch, [&](const HeadRow<float>& logits, std::size_t row, float factor) {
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

  [[nodiscard]] float UnitTarget(const Examples& examples, std::size_t row,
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

// Returns the head for one target, or for an autoencoder one that reconstructs all the `inputs`.
// `config` gives only the head's position.
std::unique_ptr<Head> MakeHead(HeadConfig config, const InputShape& inputs, OutputSpec output,
                               const Options& options, std::optional<OutputActivation> activation) {
  const bool classes = output.is_classification();
  const OutputActivation for_classes = options.loss == Loss::kSquared ? kSigmoid : kSoftmax;
  config.activation = activation.value_or(classes ? for_classes : kLinear);
  const bool probabilities = config.activation == kSoftmax || config.activation == kSigmoid;
  config.loss =
      options.loss.value_or(classes && probabilities ? Loss::kCrossEntropy : Loss::kSquared);
  RefuseIf(!classes && config.activation == kSoftmax,
           "softmax outputs need classes, but the target is a number; add --task classification or "
           "choose another --output-activation");
  if (config.loss == Loss::kCrossEntropy && !probabilities) {
    Fail<UsageError>(
        "--loss cross-entropy needs {}; use --loss squared",
        classes ? "softmax or sigmoid outputs" : "classes, but the target is a number");
  }
  if (options.autoencode) {
    config.units = inputs.Width();
    config.loss = Loss::kSquared;
    return std::make_unique<ReconstructionHead>(config);
  }
  if (!classes) return std::make_unique<PointHead>(config);
  config.units = output.classes();
  if (config.activation == kSoftmax) return std::make_unique<SoftmaxHead>(config);
  if (config.units == 2) config.units = 1;
  return std::make_unique<OneVsRestHead>(config);
}

}  // namespace

void Head::Activate(const HeadRow<float>& values) const {
  if (activation == kSoftmax) Softmax(values, values);
  for (std::size_t k = 0; k < units; ++k) values[k] = Activated(activation, values[k]);
}

Value Head::LowerActivation(Value logits) const {
  if (activation == kSoftmax) {
    const Value powers = Exp(logits - ReduceMax(logits));
    return powers / Sum(powers);
  }
  if (activation == kSigmoid) return Sigmoid(logits);
  if (activation == kThreshold) return Less(0.0, logits);
  return activation == kTanh ? Tanh(logits) : logits;
}

// For a softmax with outputs p and incoming gradient g, dL/dz = p (g - sum p g).
void Head::Backward(const HeadRow<const float>& gradient, const HeadRow<float>& values) const {
  float mean = 0;
  for (std::size_t k = 0; k < units; ++k) mean += values[k] * gradient[k];
  for (std::size_t k = 0; k < units; ++k) {
    values[k] = activation == kSoftmax ? values[k] * (gradient[k] - mean)
                                       : DerivativeFromOutput(activation, values[k]) * gradient[k];
  }
}

Head::Derivatives Head::DerivativesAt(float logit) const {
  if (activation == kThreshold) return {0, 0};
  const float output = Activated(activation, logit);
  const float first = DerivativeFromOutput(activation, output);
  if (activation == kLinear) return {first, 0};
  return {first, first * (activation == kSigmoid ? 1 - 2 * output : -2 * output)};
}

Outputs::Outputs(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
                 std::optional<OutputActivation> planned)
    : width_(OutputWidth(targets)) {
  RefuseIf(planned && options.output_activation && planned != options.output_activation,
           "the net gives its output another activation than --output-activation does");
  // An autoencoder regresses on its inputs, whatever the model then predicts.
  for (const OutputSpec& output : options.autoencode ? OutputSpecs{OutputSpec::Point()} : targets) {
    heads_.push_back(MakeHead({heads_.size(), units_}, inputs, output, options,
                              planned ? planned : options.output_activation));
    units_ += heads_.back()->units;
  }
}

void Outputs::FitToTargets(const Examples& training, double label_smoothing) {
  for (const auto& head : heads_) head->FitToTargets(training, label_smoothing);
}

Tensor Outputs::Ranges() const {
  std::vector<float> ranges;
  for (const auto& head : heads_) ranges.insert(ranges.end(), {head->offset, head->scale});
  return {{heads_.size(), 2}, std::move(ranges)};
}

void Outputs::SetRanges(const Tensors& tensors, const std::string& name) {
  const float* range = ValuesOf<float>(tensors, name, {heads_.size(), 2}).data();
  for (const auto& head : heads_) {
    head->offset = *range++;
    head->scale = *range++;
  }
}

void Outputs::LossAndGradient(kernels::View logits, const Examples& examples,
                              std::span<const std::uint32_t> rows, float scale,
                              std::span<float> losses) const {
  for (const std::uint32_t row : rows) __builtin_prefetch(examples.TargetsOf(row));
  std::ranges::fill(losses.first(rows.size()), 0);
  for (const auto& head : heads_) head->AddLossAndGradient({logits, examples, rows, scale, losses});
  for (std::size_t r = 0; r < rows.size(); ++r) losses[r] *= examples.RelativeWeight(rows[r]);
}

void Outputs::Predict(kernels::ConstView logits, float* out) const {
  for (std::size_t row = 0; row < logits.rows; ++row) {
    for (const auto& head : heads_) out = head->Predict(head->In(logits, row), out);
  }
}

void Outputs::Activate(kernels::View logits) const {
  for (std::size_t row = 0; row < logits.rows; ++row) {
    for (const auto& head : heads_) head->Activate(head->In(logits, row));
  }
}

void Outputs::Backward(kernels::ConstView gradient, kernels::View activations) const {
  for (std::size_t row = 0; row < activations.rows; ++row) {
    for (const auto& head : heads_) {
      head->Backward(head->In(gradient, row), head->In(activations, row));
    }
  }
}

ops::Value Outputs::Lower(ops::Value logits, ops::Value (Head::*lower)(ops::Value) const) const {
  return Concat(Mapped(heads_, [&](const std::shared_ptr<Head>& head) {
    return (*head.*lower)(logits.Slice(head->first_unit, head->units));
  }));
}

}  // namespace lamella::net
