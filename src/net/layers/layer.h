#pragma once

// Layer is the interface that every node of a net's graph implements: its forward pass, its
// gradients, its parameters and its export. Each method is called once for a whole batch.
//
// A layer is immutable once its graph is built. It holds offsets into a flat parameter buffer and
// no values, so one layer serves every member of an ensemble and every thread at once.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/aligned.h"
#include "base/random.h"
#include "ir/program.h"
#include "lamella/base/map_shape.h"
#include "net/layers/affine.h"
#include "net/layers/batch.h"

namespace lamella::net {

class Dense;

// What a forward pass does to a layer's results before it stores them. The caller chooses this, and
// the layer applies it, so that a matrix product can do so while each tile is in cache.
struct Epilogue {
  kernels::Activation activation = kernels::Activation::kLinear;
  kernels::Dropout dropout;
  kernels::View derivatives;  // receives the activation's derivatives, unless it is empty
  bool add_biases = true;     // false only for a layer that HasTangent()

  // Applies the activation and dropout in place.
  void Apply(kernels::View values) const {
    kernels::Activate(activation, dropout, values, derivatives);
  }
};

// Some of a layer's parameters, as one tensor of a model file.
struct ParameterTensor {
  std::string name;                // without the net's prefix
  std::vector<std::size_t> shape;  // {rows, columns}, or {rows} for a vector
  std::function<std::size_t(std::size_t row, std::size_t column)> offset;  // in the flat buffer
  // Rows come in groups of this many whose offsets are consecutive, which lets copying skip calls.
  std::size_t adjacent_rows = 1;

  [[nodiscard]] std::size_t columns() const { return shape.size() > 1 ? shape[1] : 1; }

  // Calls visit(offset) for each element, row by row.
  template <class Visit>
  void ForEachOffset(const Visit& visit) const {
    for (std::size_t row = 0; row < shape[0]; ++row) {
      for (std::size_t column = 0; column < columns(); ++column) visit(offset(row, column));
    }
  }
};

// What a layer reads in order to export itself.
struct Lowering {
  const Floats& parameters;
  std::span<const ops::Value> values;  // of each earlier layer, for one example
  // Functions to call with the net's logits once every layer is exported. A stateful layer may
  // replace its state in one of them.
  std::vector<std::function<void(ops::Value)>>& deferred;
};

class Layer {
 public:
  virtual ~Layer() = default;

  // Computes the layer's values from those of its sources, and writes them to `out`.
  virtual void Forward(const Batch& batch, const Epilogue& epilogue, kernels::View out) const = 0;

  // Adds to `gradient` this layer's part of the loss gradient with respect to the values of the
  // layer `source`. Requires this layer's deltas.
  virtual void AddInputGradient(const Batch& batch, std::size_t source,
                                kernels::View gradient) const = 0;

  // Writes the gradient of each of `affines`, summed over the batch. It is called once the layer's
  // deltas are known, and before AddInputGradient. A layer with parameters must override it: the
  // default throws. Dense is the exception, since Backprop has a faster path for it.
  virtual void ParameterGradient(const Batch& batch, std::span<AffineGradient> gradients) const;

  // Exports Forward for one example, without the activation. A stateful layer reads `state`, which
  // has `state_size` elements, and replaces it with the next state.
  [[nodiscard]] virtual ops::Value Lower(const Lowering& lowering, ops::Value& state) const = 0;

  // Draws the initial parameters. The default is uniform in [-range, range].
  virtual void Initialize(Random& random, double range, Floats& parameters) const;

  // Lists what a model file stores. That is each Affine's biases and own weights, the latter
  // as units x inputs, like PyTorch's Linear.
  [[nodiscard]] std::vector<ParameterTensor> ParameterTensors() const;

  // The capabilities below are all absent unless a layer declares them.

  // Whether Forward without biases is the layer's forward-mode derivative, as --slopes requires.
  [[nodiscard]] virtual bool HasTangent() const { return false; }
  // Whether a non-decreasing activation gives the same result after the layer as before it.
  [[nodiscard]] virtual bool CommutesWithActivation() const { return false; }
  // Fused training, growing and pruning units apply only to a fully connected layer.
  [[nodiscard]] virtual const Dense* AsDense() const { return nullptr; }

  [[nodiscard]] std::size_t cols() const { return shape.size() / rows; }
  [[nodiscard]] bool HasWeights() const { return !affines.empty(); }
  // Whether training records the derivatives of the epilogue, which are otherwise all 1.
  [[nodiscard]] bool HasDerivatives() const {
    return dropout || activation != kernels::Activation::kLinear;
  }
  // How many examples make whole tiles of a product and still stay in cache.
  [[nodiscard]] std::size_t SliceSize() const;

  // The layer's own constructor sets these fields.
  std::vector<std::size_t> sources;  // the indices of the layers that it reads
  MapShape shape;                    // of its values for one example
  std::size_t rows = 1;              // matrix rows for one example: 1, or shape.positions()
  MapShape field;                    // the receptive field of each unit, if it has weights
  // A blueprint's weights, biases, mask and tie refer to the first of these.
  std::vector<Affine> affines;
  bool dropout = false;        // whether --dropout applies to its values
  std::size_t state_size = 0;  // floats that it carries from one step of a sequence to the next

  // The graph sets these fields.
  std::size_t index = 0;
  // Its index in the blueprint. The input layer has none, nor has a helper layer that was inserted
  // only to rearrange another layer's input.
  std::optional<std::size_t> plan;
  std::vector<std::size_t> readers;
  // The last layer's activation is linear, since Outputs (net/heads/outputs.h) applies the real
  // one.
  kernels::Activation activation = kernels::Activation::kLinear;
  bool defers_activation = false;  // whether its only reader applies the activation instead
  bool learns = false;
  bool needs_deltas = false;  // because it learns, or an earlier layer does
};

// Exports an activation function.
ops::Value LowerActivation(kernels::Activation activation, ops::Value x);

}  // namespace lamella::net
