#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/tensors.h"
#include "features/examples.h"
#include "ir/program.h"
#include "net/options.h"

namespace lamella::net {

// The output units of one target.
struct Head {
  std::size_t classes = 0;  // 0 for a number
  OutputActivation activation = OutputActivation::kLinear;
  Loss loss = Loss::kSquared;
  // A number is offset + scale * output. That lets a bounded unit reach targets beyond its range.
  float offset = 0;
  float scale = 1;
  // With label smoothing, a row's label keeps only 1 - smoothing, and each class gets its share
  // here.
  float smoothing = 0;
  std::vector<float> shares;
  std::size_t copies = 0;  // in an autoencoder: the inputs, each of which has a unit

  // Of an output that is no softmax, by its sum.
  struct Derivatives {
    float slope;
    float bend;
  };
  [[nodiscard]] Derivatives DerivativesAt(float sum) const;

  [[nodiscard]] bool IsLogistic() const {
    return activation == OutputActivation::kSoftmax && loss == Loss::kCrossEntropy;
  }

  // One unit for a number, and for two classes unless they share a softmax; else one for each
  // class.
  [[nodiscard]] std::size_t Units() const {
    if (copies > 0) return copies;
    return classes == 0 || (classes == 2 && activation != OutputActivation::kSoftmax) ? 1 : classes;
  }
};

// What follows the last layer's sums: the output units, and the loss that is measured on them.
class Outputs {
 public:
  // Throws UsageError if the loss or the activation does not suit a target. `planned` is that of
  // a blueprint.
  Outputs(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
          std::optional<OutputActivation> planned);

  // Sets offset and scale for each number that has training targets beyond its unit's range.
  void FitRanges(const Examples& training);

  // From here on, the derivatives of a softmax's cross-entropy are for labels that give up this
  // share to all the classes, each by its part of the rows. Equal parts would swamp a rare class.
  void SmoothLabels(double smoothing, const Examples& training);

  // The offset and scale of each head, for a model file. The second throws Error if they are amiss.
  [[nodiscard]] Tensor Ranges() const;
  void SetRanges(const Tensors& tensors, const std::string& name);

  [[nodiscard]] std::size_t Width() const;  // of what Predict writes for a row
  [[nodiscard]] std::size_t Units() const { return FirstUnitOf(heads_.size()); }
  [[nodiscard]] std::size_t FirstUnitOf(std::size_t target) const;
  [[nodiscard]] std::span<Head> heads() { return heads_; }
  [[nodiscard]] std::span<const Head> heads() const { return heads_; }

  // Row r of `sums` belongs to example rows[r]. Writes its weighted loss to losses[r], and replaces
  // its sums by `scale` times the derivatives of that loss.
  void Differentiate(kernels::View sums, const Examples& examples,
                     std::span<const std::uint32_t> rows, float scale,
                     std::span<float> losses) const;

  // Replaces sums by what the units give.
  void Respond(kernels::View sums) const;
  // Replaces those responses by dE / d(sums), given dE / d(responses).
  void PassBack(kernels::ConstView errors, kernels::View responses) const;
  // What they should give for one example.
  [[nodiscard]] std::vector<float> WantedFor(const Examples& examples, std::size_t row) const;

  void Predict(kernels::ConstView sums, float* out) const;

  // Respond and Predict as operations of the export IR.
  [[nodiscard]] ops::Value LowerActivations(ops::Value logits) const;
  [[nodiscard]] ops::Value LowerPredictions(ops::Value logits) const;

 private:
  std::vector<Head> heads_;
};

}  // namespace lamella::net
