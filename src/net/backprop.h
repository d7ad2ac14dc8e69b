#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/archive.h"
#include "base/balancer.h"
#include "base/team.h"
#include "features/examples.h"
#include "kernels/lookahead.h"
#include "kernels/panels.h"
#include "net/curves.h"
#include "net/network.h"
#include "net/sparse_gradient.h"

namespace lamella::net {

// The loss of a batch and its gradient. It knows nothing of optimizers: each piece of the gradient
// is handed on as soon as it is complete, while it is still in cache.
//
// A pass has two phases. Threads first share out the rows, and take them forward and back through
// all layers. They then share out the weights, and sum each one's gradient over all rows in order.
// No sum is ever split between threads, so neither their number nor their shares change a result.
class Backprop {
 public:
  struct Plan {
    std::size_t batch;  // the most rows that one may have
    float dropout = 0;
    std::uint64_t seed = 0;
    kernels::Precision precision = kernels::Precision::kF32;
  };

  // Keeps references to the first four, and to the curves, which a net with an embedding needs.
  // From the first chunk on, only a sink may change the parameters.
  Backprop(const Network& network, Floats& parameters, const Examples& examples, Team& team,
           const Plan& plan, Curves* curves = nullptr);

  // A batch is taken in chunks of at most this many rows.
  [[nodiscard]] std::size_t chunk_rows() const { return losses_.size(); }

  // Adds `scale` times the gradient of the rows' weighted losses, and returns the sum of those
  // losses. `sink` is null until the batch's last chunk, and then receives the whole gradient.
  double Add(std::span<const std::uint32_t> rows, float scale, const GradientSink* sink);

  // Between batches, and before the first chunk if it loads.
  void Carry(Archive& archive) { archive.Carry(chunks_done_); }

 private:
  // Some rows and columns of one layer's weights.
  struct Block {
    std::size_t layer;
    std::size_t input;
    std::size_t inputs;
    std::size_t unit;
    std::size_t units;
  };

  struct Scratch {               // of one thread
    kernels::Panels transposed;  // the weights from a few inputs of a layer
    Floats gradient;             // of one block, and then of its biases
    // Operands as pairs of bf16.
    kernels::Panels left;
    kernels::Panels deltas;
  };

  // A layer's weights as pairs of bf16. The thread that moves a block rounds it at once, so the
  // floats never leave that core, and the others fetch only half the bytes.
  struct Rounded {
    kernels::Panels weights;
    kernels::Panels transposed;  // empty if no deltas go below the layer
  };

  void CutIntoBlocks();
  [[nodiscard]] kernels::Precision PrecisionOf(std::size_t layer) const;
  void Round(const Block& block, Scratch& scratch);
  void Forward(std::span<const std::uint32_t> own, Share rows, Scratch& scratch);
  void Backward(Share rows, Scratch& scratch);
  void SumGradients(std::span<const Block> blocks, Share rows, Scratch& scratch,
                    const GradientSink* sink);
  void SumGradient(const Block& block, Share rows, kernels::ConstView inputs,
                   kernels::ConstView deltas, Scratch& scratch, const GradientSink* sink,
                   kernels::Lookahead& ahead);
  void SumTableGradients(Share columns, std::size_t rows, const GradientSink* sink);

  // A block's part of a flat buffer, and of the matrices that go into and out of it.
  template <class T>
  kernels::PanelView<T> WeightsOf(const Block& block, T* buffer) const;
  kernels::View RoundedOf(const Block& block);
  kernels::ConstView OperandOf(const Block& strip);  // whichever of those two its precision takes
  kernels::View InputsOf(const Block& block, Share rows);
  kernels::View OutputsOf(const Block& block, Share rows);
  kernels::View DeltasOf(const Block& block, Share rows);

  const Network& network_;
  Floats& parameters_;
  const Examples& examples_;
  Team& team_;
  Plan plan_;
  Curves* curves_;

  std::vector<Block> strips_;           // all inputs to a few units: the steps of the forward pass
  std::vector<Block> blocks_;           // the steps of the gradient
  std::vector<std::size_t> work_done_;  // before each of those blocks, and after the last
  std::vector<float> losses_;
  std::vector<kernels::Panels> inputs_;  // of each layer
  std::vector<kernels::Panels> deltas_;  // of each layer: dE / d(its sums)
  kernels::Panels embedded_deltas_;
  std::vector<kernels::Place> places_;  // for each embedded column, of each row
  std::vector<Rounded> rounded_;        // of each layer
  std::vector<Scratch> scratch_;
  SparseGradient sparse_;
  Balancer by_rows_;
  Balancer by_blocks_;
  bool far_apart_;   // whether the data outgrows one core's cache, or passes between cores
  Floats gradient_;  // only for batches of several chunks
  bool begun_ = false;
  bool accumulating_ = false;
  std::uint64_t chunks_done_ = 0;
};

}  // namespace lamella::net
