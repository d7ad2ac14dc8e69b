#pragma once

// An output head of a net. A head owns the output units of one target, and holds all that depends
// on the kind of prediction: how many units there are, the loss and its gradient, and how logits
// are decoded into predictions, both here and in exports. A new kind of OutputSpec needs a subclass
// of Head, and a case in one of the functions at the end of this file.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "features/examples.h"
#include "ir/program.h"
#include "kernels/panels.h"
#include "net/options.h"

namespace lamella::net {

// The units of one head, in one row of a matrix that holds the units of all heads.
template <class T>
struct HeadRow {
  kernels::PanelView<T> matrix;
  std::size_t row;
  std::size_t first;
  std::size_t size;

  T& operator[](std::size_t unit) const { return matrix(row, first + unit); }
};

// The data that every kind of head has.
struct HeadConfig {
  std::size_t target;      // the index of its target
  std::size_t first_unit;  // where its units begin among all the net's logits
  std::size_t units = 1;
  OutputActivation activation = OutputActivation::kLinear;
  Loss loss = Loss::kSquared;
  // A regression head predicts offset + scale * activation(logit), which lets a bounded activation
  // reach targets outside its range. Under a log link, that is the logarithm of the prediction.
  float offset = 0;
  float scale = 1;
  float min_deviation = 0;  // the floor on the standard deviations of a normal or a mixture head
};

class Head : public HeadConfig {
 public:
  // Row r of `logits` belongs to example rows[r].
  struct Batch {
    kernels::View logits;
    const Examples& examples;
    std::span<const std::uint32_t> rows;
    float scale;
    std::span<float> losses;
  };

  struct Derivatives {
    float first;
    float second;
  };

  // How a logit may move as an input rises, if the prediction is never to fall.
  enum class Direction { kUp, kDown, kConstant, kAny };

  explicit Head(const HeadConfig& config) : HeadConfig(config) {}
  virtual ~Head() = default;

  // Fits whatever the head takes from the training targets, before training starts.
  virtual void FitToTargets(const Examples& /*training*/, double /*label_smoothing*/) {}

  // Adds each row's unweighted loss to batch.losses, and replaces this head's logits by the
  // gradient of that loss, times batch.scale and the row's weight.
  virtual void AddLossAndGradient(const Batch& batch) const = 0;

  // Writes the prediction for one row, and returns the end of what it wrote.
  virtual float* Predict(const HeadRow<const float>& logits, float* out) const = 0;
  // Returns Predict() as operations of the export IR.
  [[nodiscard]] virtual ops::Value LowerPrediction(ops::Value logits) const = 0;

  // Returns what one unit should output for a row of the examples, or nothing if the unit is a
  // parameter of a distribution, for which no row gives a value.
  [[nodiscard]] virtual std::optional<float> UnitTarget(const Examples& /*examples*/,
                                                        std::size_t /*row*/,
                                                        std::size_t /*unit*/) const {
    return std::nullopt;
  }

  [[nodiscard]] virtual Direction DirectionOf(std::size_t /*unit*/) const { return Direction::kUp; }

  // Whether temperature scaling applies to a unit.
  [[nodiscard]] virtual bool HasTemperature(std::size_t /*unit*/) const {
    return IsSoftmaxCrossEntropy();
  }

  // Replaces logits by their activations.
  void Activate(const HeadRow<float>& values) const;
  [[nodiscard]] ops::Value LowerActivation(ops::Value logits) const;
  // Replaces activations by the gradient with respect to the logits, given the gradient with
  // respect to the activations.
  void Backward(const HeadRow<const float>& gradient, const HeadRow<float>& values) const;
  // Differentiates the prediction with respect to the first unit's logit, apart from `scale`.
  // Requires a regression head.
  [[nodiscard]] virtual Derivatives DerivativesAt(float logit) const;

  [[nodiscard]] bool IsSoftmaxCrossEntropy() const {
    return activation == OutputActivation::kSoftmax && loss == Loss::kCrossEntropy;
  }

  template <class T>
  [[nodiscard]] HeadRow<T> In(kernels::PanelView<T> matrix, std::size_t row) const {
    return {matrix, row, first_unit, units};
  }

 protected:
  // Adds loss_and_gradient(logits, example, scale) to the loss of each row of a batch.
  template <class RowLoss>
  void ForEachRow(const Batch& batch, const RowLoss& loss_and_gradient) const {
    for (std::size_t r = 0; r < batch.rows.size(); ++r) {
      const float factor = batch.scale * batch.examples.RelativeWeight(batch.rows[r]);
      batch.losses[r] += loss_and_gradient(In(batch.logits, r), batch.rows[r], factor);
    }
  }

  // Applies the activation of one unit. A softmax, which needs all the units, leaves the logit as
  // it is.
  [[nodiscard]] float Activated(float logit) const {
    using enum OutputActivation;
    if (activation == kSigmoid) return 1 / (1 + std::exp(-logit));
    if (activation == kThreshold) return logit > 0 ? 1 : 0;
    return activation == kTanh ? std::tanh(logit) : logit;
  }

  // Returns h'(z), given h(z). A threshold unit takes 1, and so learns by the perceptron rule.
  [[nodiscard]] float DerivativeFromOutput(float output) const {
    if (activation == OutputActivation::kSigmoid) return output * (1 - output);
    return activation == OutputActivation::kTanh ? 1 - output * output : 1;
  }

  // The low end of a bounded activation's range. The high end is always 1.
  [[nodiscard]] float LowEnd() const { return activation == OutputActivation::kTanh ? -1 : 0; }

  // Returns the squared loss or the cross-entropy of a unit that is independent of the others, and
  // replaces its logit by `factor` times the derivative of that loss.
  float UnitLossAndGradient(float& logit, float wanted, float factor) const {
    const float z = logit;
    const float output = Activated(z);
    const float error = output - wanted;
    if (loss != Loss::kCrossEntropy) {
      logit = factor * error * DerivativeFromOutput(output);
      return error * error / 2;
    }
    logit = factor * error;
    // -t log o - (1 - t) log(1 - o), in a form that cannot overflow
    return std::max(z, 0.0F) - wanted * z + std::log1p(std::exp(-std::abs(z)));
  }
};

// Writes the softmax of `logits` to `out`, which may be the same, and returns their log-sum-exp.
template <class In, class Out>
float Softmax(In&& logits, Out&& out) {
  float largest = logits[0];
  for (std::size_t k = 1; k < logits.size; ++k) largest = std::max(largest, logits[k]);
  float total = 0;
  for (std::size_t k = 0; k < logits.size; ++k) total += out[k] = std::exp(logits[k] - largest);
  const float inverse = 1 / total;
  for (std::size_t k = 0; k < logits.size; ++k) out[k] *= inverse;
  return largest + std::log(total);
}

// These make the head for one target. `config` gives its position, activation and loss.
std::unique_ptr<Head> MakeClassHead(HeadConfig config, std::size_t classes);
// For the families whose first unit is a point prediction, under one of the regression losses.
std::unique_ptr<Head> MakePointHead(HeadConfig config, const RegressionSpec& spec,
                                    const RegressionLossOptions& loss);
// For the families that have a loss of their own.
std::unique_ptr<Head> MakeDistributionHead(HeadConfig config, const RegressionSpec& spec);
// An autoencoder's head, which has a unit for each input.
std::unique_ptr<Head> MakeReconstructionHead(HeadConfig config, std::size_t inputs);

// Returns the logarithm of the training targets' mean for an exposure of 1.
float LogOfMeanRate(const Examples& training, std::size_t target);

}  // namespace lamella::net
