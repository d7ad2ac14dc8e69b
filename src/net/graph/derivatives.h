#pragma once

// Derivatives of a net's outputs with respect to its numeric inputs. AddLogitGradients computes
// them, and DerivativeLoss trains them towards given values (Sobolev training, the option
// --slopes).

#include <cstddef>
#include <span>
#include <vector>

#include "features/examples.h"
#include "net/graph/network.h"

namespace lamella::net {

// Computes the gradient of the squared error in the outputs' derivatives.
//
// The derivative along one input comes from forward-mode differentiation. If a layer computes
// h(a) with a = x W + b, and t is the tangent of x, then u = t W and the layer's own tangent is
// h'(a) u. The error is backpropagated through that computation. It reaches W directly, as if the
// tangents were further rows, and also through h'(a), which adds h''(a) u times the gradient of the
// tangent to the layer's ordinary deltas.
class DerivativeLoss {
 public:
  // The tangents along one input for which the data gives derivatives.
  struct Direction {
    std::size_t number;  // the index of that numeric input
    LayerBuffers values;
    LayerBuffers deltas;  // dE / du
  };

  // Keeps references to the net and the examples, and has room for `rows` examples. Throws
  // UsageError unless every layer HasTangent().
  DerivativeLoss(const Network& network, const Examples& examples, std::size_t rows, float weight);

  // Call this after the forward pass, while the batch's deltas still hold h'(a) for the hidden
  // layers and the logits for the last.
  void Differentiate(const Batch& batch, float scale);

  // Adds this loss's part to a layer's deltas.
  void AddToDeltas(const Batch& batch, std::size_t layer);

  [[nodiscard]] std::span<Direction> directions() { return directions_; }

 private:
  // In these three, `tangents` is `batch` with one direction's values and deltas.
  void Forward(const Batch& batch, const Batch& tangents);
  void CompareWithTargets(const Batch& batch, const Batch& tangents, std::size_t input,
                          float scale);
  void Backward(const Batch& batch, const Batch& tangents);

  const Network& network_;
  const Examples& examples_;
  float weight_;
  std::vector<Direction> directions_;
  LayerBuffers second_derivatives_;  // h''(a)
  LayerBuffers linear_tangents_;     // u, for the current direction
  LayerBuffers extra_deltas_;
};

// For each member, adds `factor` times the derivative of one output unit's logit with respect to
// each numeric input to `gradients`, which are rows x numeric inputs.
void AddLogitGradients(const Network& network, std::span<const Floats> members,
                       const Inputs& inputs, std::size_t unit, double factor,
                       std::span<float> gradients, ThreadPool& pool);

}  // namespace lamella::net
