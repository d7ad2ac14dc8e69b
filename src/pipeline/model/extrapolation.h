#pragma once

// What a net predicts for a row that lies outside the range of its training rows. The distribution
// widens with the distance. A net with numeric embeddings is also flat out there, so where it had
// learned a steady trend up to the edge, that trend is continued. A trend is measured on the net's
// own predictions and depends on one column alone, so it keeps any monotone constraint that the net
// has.

#include <cstddef>
#include <span>
#include <vector>

#include "base/tensors.h"
#include "features/input_encoder.h"
#include "learner/predictor.h"

namespace lamella {

class Extrapolation {
 public:
  Extrapolation() = default;  // changes nothing

  // Finds the range of each column of numbers or dates, and the predictor's trends at its ends.
  // Returns an empty one unless some target has a continuous distribution that the learner
  // predicts.
  static Extrapolation Fit(const InputEncoder& encoder, const Examples& training,
                           const Predictor& predictor, ThreadPool& pool);

  // Load throws Error if the tensors do not suit the encoder or the targets.
  static Extrapolation Load(const Tensors& tensors, const InputEncoder& encoder,
                            const OutputSpecs& targets);
  void Save(Tensors& tensors) const;

  // Whether a target follows a trend, and has little noise. Its least and greatest training values
  // then show only where the inputs ended. This is known only after Fit().
  [[nodiscard]] bool OutgrowsTrainingValues(std::size_t target) const {
    return target < outgrows_.size() && outgrows_[target];
  }

  // Adjusts the predictor's outputs for those inputs.
  void Apply(const Inputs& inputs, std::span<float> outputs) const;
  [[nodiscard]] ops::Value Lower(const ops::Row& row, ops::Value outputs) const;

  // Adds the trends to a target's gradients, as Differentiable::InputGradients returns them.
  void AddGradients(const Inputs& inputs, std::size_t target, std::span<float> gradients) const;

 private:
  // One of the encoded numbers. Its position is linear in the raw value, with the training rows
  // between 0 and 1.
  struct Axis {
    std::size_t number;
    Scaler scaler;  // Inverse() maps the encoded number to its position
    float low;      // the encoded numbers at the positions 0 and 1
    float high;
    // For each target, the slope with respect to the position: below the range, then above it.
    std::vector<double> slopes;

    // Returns how far outside [0, 1] the position of an encoded number lies; below it is negative.
    [[nodiscard]] double Beyond(float encoded) const;
    void SetRange(float least, float greatest);
  };

  static std::vector<Axis> AxesOf(const InputEncoder& encoder, std::size_t targets);
  void FitTrends(const Examples& training, const Predictor& predictor, ThreadPool& pool);

  OutputSpecs targets_;
  std::vector<double> spreads_;  // of the scaled targets
  std::vector<Axis> axes_;
  std::vector<bool> outgrows_;
};

}  // namespace lamella
