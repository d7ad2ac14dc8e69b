#pragma once

// The output heads of a net, one for each target, applied together.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/tensors.h"
#include "net/heads/head.h"

namespace lamella::net {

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

  // Returns the offset and the scale of each head, and any min_deviation, for a model file.
  [[nodiscard]] Tensor Ranges() const;
  // Restores them from the tensor of that name. Throws Error if it is missing or has another shape.
  void SetRanges(const Tensors& tensors, const std::string& name);

  [[nodiscard]] const Head& head(std::size_t target) const { return *heads_[target]; }
  [[nodiscard]] std::size_t size() const { return heads_.size(); }
  // The number of logits in a row.
  [[nodiscard]] std::size_t Units() const { return units_; }
  // The number of floats that Predict() writes for a row.
  [[nodiscard]] std::size_t Width() const { return width_; }

  // Whether the heads are mixtures. An ensemble then cannot average its logits, because component
  // k of one member has nothing to do with component k of another.
  [[nodiscard]] bool AreMixtures() const { return family_ == DistributionFamily::kMixture; }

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
  [[nodiscard]] std::size_t RangeWidth() const;
  [[nodiscard]] ops::Value Lower(ops::Value logits,
                                 ops::Value (Head::*lower)(ops::Value) const) const;

  std::vector<std::shared_ptr<Head>> heads_;
  std::size_t units_ = 0;
  std::size_t width_;
  DistributionFamily family_;  // of the first target
};

}  // namespace lamella::net
