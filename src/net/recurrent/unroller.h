#pragma once

// An Unroller runs a recurrent net's graph over a batch of sequences, forward and backward, on one
// thread. The graph has an input, one or more cells and a dense output layer. The cells take every
// time step, and the output layer takes only the readouts: the steps whose outputs are wanted.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "features/examples.h"
#include "net/graph/graph.h"
#include "net/recurrent/sequence_layout.h"

namespace lamella::net {

class Unroller {
 public:
  // Keeps references to the first three. `steps` has a row for each time step, and a batch may have
  // up to `max_sequences` of up to `max_length` steps. Only with `training` can Backward be called.
  // `precision` is that of the cells' large matrix products.
  Unroller(const Graph& graph, const Inputs& steps, const Readouts& readouts,
           std::size_t max_sequences, std::size_t max_length, bool training,
           kernels::Precision precision = kernels::Precision::kF32);

  // Runs the sequences, updates their states, and returns the logits at layout().readouts().
  // Requires the longest sequences first.
  kernels::View Forward(const float* parameters, std::span<const Sequence> sequences,
                        const kernels::Dropout& dropout = {});

  // Runs sequences of any length without dropout, in pieces of at most `max_length` steps, and
  // calls `visit` with the logits of each piece. It leaves the sequences with no steps.
  void ForwardInPieces(const float* parameters, std::span<Sequence> sequences,
                       const std::function<void(kernels::View logits)>& visit);

  // The rest refer to the last batch or piece that was run.

  [[nodiscard]] const SequenceLayout& layout() const { return layout_; }

  // Copies the state of all the cells after a packed row.
  void CopyState(std::size_t row, float* state);

  // Writes the gradient of each Affine that is not tied, in the order of the graph. Requires that
  // the logits have been replaced by the loss gradient with respect to them.
  void Backward(std::span<AffineGradient> gradients);

 private:
  // Returns the batch that the layer takes in, which covers all steps or only the readouts.
  Batch BatchFor(std::size_t layer);

  const Graph& graph_;
  const Inputs& steps_;
  const Readouts& readouts_;
  bool training_;
  std::size_t output_;  // the index of the output layer
  SequenceLayout layout_;
  std::vector<Sequence> piece_;
  Workspace workspace_;
  LayerBuffers values_;
  LayerBuffers deltas_;
  std::size_t readout_capacity_ = 0;
  const float* parameters_ = nullptr;
  bool drops_ = false;  // whether the last Forward had dropout
};

}  // namespace lamella::net
