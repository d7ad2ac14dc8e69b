#pragma once

// The output heads of a net. A head owns the output units of one target, and holds all that depends
// on the kind of prediction: how many units there are, the loss and its gradient, and how logits
// are decoded into predictions, both here and in exports. A new OutputSpec::Kind needs a subclass
// of Head and a case in MakeHead() in heads.cc.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/tensors.h"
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
  // reach targets outside its range. Other heads ignore these two.
  float offset = 0;
  float scale = 1;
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

  // The first and second derivatives of the activation.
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

  // Returns what one unit should output for a row of the examples.
  [[nodiscard]] virtual float UnitTarget(const Examples& examples, std::size_t row,
                                         std::size_t unit) const = 0;

  [[nodiscard]] virtual Direction DirectionOf(std::size_t /*unit*/) const { return Direction::kUp; }

  // Replaces logits by their activations.
  void Activate(const HeadRow<float>& values) const;
  [[nodiscard]] ops::Value LowerActivation(ops::Value logits) const;
  // Replaces activations by the gradient with respect to the logits, given the gradient with
  // respect to the activations.
  void Backward(const HeadRow<const float>& gradient, const HeadRow<float>& values) const;
  // Requires that the activation is not a softmax.
  [[nodiscard]] Derivatives DerivativesAt(float logit) const;

  // Whether label smoothing and temperature scaling apply to this head.
  [[nodiscard]] bool IsSoftmaxCrossEntropy() const {
    return activation == OutputActivation::kSoftmax && loss == Loss::kCrossEntropy;
  }

  template <class T>
  [[nodiscard]] HeadRow<T> In(kernels::PanelView<T> matrix, std::size_t row) const {
    return {matrix, row, first_unit, units};
  }
};

// What follows the last layer of a net. Outputs holds one Head for each target, and applies them
// all to a matrix of logits, with a row for each example and a column for each unit.
class Outputs {
 public:
  // `planned` is the output activation that a blueprint gives, if any. Throws UsageError if the
  // loss or the activation does not suit a target.
  Outputs(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
          std::optional<OutputActivation> planned);

  // Prepares the heads for training. Call this or SetRanges() before making copies, which share the
  // heads.
  void FitToTargets(const Examples& training, double label_smoothing);

  // Returns the offset and the scale of each head, for a model file.
  [[nodiscard]] Tensor Ranges() const;
  // Restores them from the tensor of that name. Throws Error if it is missing or has another shape.
  void SetRanges(const Tensors& tensors, const std::string& name);

  [[nodiscard]] const Head& head(std::size_t target) const { return *heads_[target]; }
  // The number of logits in a row.
  [[nodiscard]] std::size_t Units() const { return units_; }
  // The number of floats that Predict() writes for a row.
  [[nodiscard]] std::size_t Width() const { return width_; }

  // Row r of `logits` belongs to example rows[r]. Writes that row's weighted loss to losses[r], and
  // replaces its logits by `scale` times the gradient of that loss.
  void LossAndGradient(kernels::View logits, const Examples& examples,
                       std::span<const std::uint32_t> rows, float scale,
                       std::span<float> losses) const;

  // Decodes logits into probabilities and regression values, row by row.
  void Predict(kernels::ConstView logits, float* out) const;

  // Replaces logits by the activations of the output units.
  void Activate(kernels::View logits) const;
  // Replaces those activations by dL/d(logits), given `gradient` = dL/d(activations).
  void Backward(kernels::ConstView gradient, kernels::View activations) const;

  // Predict() and Activate() as operations of the export IR.
  [[nodiscard]] ops::Value LowerPredictions(ops::Value logits) const {
    return Lower(logits, &Head::LowerPrediction);
  }
  [[nodiscard]] ops::Value LowerActivations(ops::Value logits) const {
    return Lower(logits, &Head::LowerActivation);
  }

 private:
  [[nodiscard]] ops::Value Lower(ops::Value logits,
                                 ops::Value (Head::*lower)(ops::Value) const) const;

  std::vector<std::shared_ptr<Head>> heads_;
  std::size_t units_ = 0;
  std::size_t width_;
};

}  // namespace lamella::net
