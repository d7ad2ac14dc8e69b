#pragma once

// The output heads of a net. A head owns the output units of one target, and holds all that depends
// on the kind of prediction: how many units there are, the loss and its gradient, and how logits
// are decoded into predictions, both here and in exports. A new OutputSpec::Kind needs a subclass
// of Head and a case in MakeHead().

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "features/examples.h"
#include "features/output_spec.h"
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

// Returns the head for one target, or for an autoencoder one that reconstructs all the `inputs`.
// `config` gives only the head's position. Throws UsageError if the loss or the activation does not
// suit the target.
std::unique_ptr<Head> MakeHead(HeadConfig config, const InputShape& inputs, OutputSpec output,
                               const Options& options, std::optional<OutputActivation> activation);

}  // namespace lamella::net
