#pragma once

// Backprop computes a feed-forward net's loss on a batch, and the gradient of that loss. It knows
// nothing of optimizers: it passes each piece of the gradient to a GradientSink as soon as the
// piece is complete, while it is still in cache.
//
// A pass has two phases. Threads first divide the rows, and take them forward and back through all
// layers. They then divide the weights into 64 x 64 blocks, and sum each block's gradient over all
// rows in order. Only dense layers are summed in the second phase. Any other layer, such as a
// convolution, sums its own gradient in the first phase over fixed groups of rows, and the second
// phase adds up the groups. Neither the number of threads nor their shares change a result.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/archive.h"
#include "base/parallel/load_balancer.h"
#include "base/parallel/thread_pool.h"
#include "features/examples.h"
#include "kernels/panels.h"
#include "net/graph/derivatives.h"
#include "net/graph/network.h"
#include "net/layers/embedding_trainer.h"
#include "net/optim/sparse_gradient.h"

namespace lamella::net {

class Backprop {
 public:
  struct Plan {
    std::size_t batch;  // the most rows in a batch
    float dropout = 0;
    std::uint64_t seed = 0;
    kernels::Precision precision = kernels::Precision::kF32;
    float slope_weight = 0;  // the weight of DerivativeLoss
  };

  // Keeps references to all the arguments but the plan. A net with an embedding requires
  // `embedding`.
  Backprop(const Network& network, Floats& parameters, const Examples& examples, ThreadPool& pool,
           const Plan& plan, EmbeddingTrainer* embedding = nullptr);

  // A batch is processed in chunks of at most this many rows.
  static std::size_t ChunkRows(const Network& network, std::size_t batch);
  [[nodiscard]] std::size_t chunk_rows() const { return losses_.size(); }

  // Accumulates `scale` times the gradient of one chunk's weighted losses, and returns the sum of
  // those losses, without any DerivativeLoss. `sink` is null until the batch's last chunk, and then
  // receives the whole gradient.
  double Add(std::span<const std::uint32_t> rows, float scale, const GradientSink* sink);

  // Call this between batches if anything but a sink has changed the parameters.
  void InvalidateCaches() { weights_rounded_ = false; }

  // Call this only between batches, and before the first chunk when loading.
  void Serialize(Archive& archive) { archive.Serialize(chunks_done_); }

 private:
  // A rectangle of one Affine's weights. The blocks that start at input 0 also cover the biases of
  // their units. An Affine with no matrix of its own has only such blocks, with no inputs.
  struct Block {
    const Layer* layer;
    std::size_t affine;  // its index in the layer
    std::size_t input;
    std::size_t inputs;
    std::size_t unit;
    std::size_t units;
  };

  // The scratch memory of one thread.
  struct Scratch {
    Workspace workspace;
    Floats gradient;  // of one block, followed by that of its biases
    // For bf16: a block that is being rounded, and the operands of products.
    kernels::Panels transposed;
    kernels::Panels left;
    kernels::Panels deltas;
  };

  // What training keeps for one layer.
  struct LayerState {
    // Whether the layer takes the fast path, with bf16 and prefetching. It must be dense and
    // trainable, and no other layer or loss may add to the gradient of its weights.
    bool fused = false;
    kernels::Precision precision = kernels::Precision::kF32;
    // The weights in bf16. The thread that updates a block rounds it at once, so the floats never
    // leave that core, and the other cores fetch only half the bytes.
    kernels::Panels rounded;
    kernels::Panels transposed;  // likewise; empty if the backward pass does not use it
    // For a trainable layer that is not dense: the gradients of each group of rows.
    std::vector<std::vector<AffineGradient>> partials;
  };

  [[nodiscard]] LayerState StateFor(const Layer& layer) const;
  void CutIntoBlocks(const Layer& layer, std::size_t affine);
  void RoundToBf16(const Block& block, Scratch& scratch);

  // The first phase.
  void Forward(const Batch& batch, Scratch& scratch);
  kernels::Prefetcher PrefetchAfter(const Block& strip, IndexRange rows);
  void Backward(const Batch& batch, Scratch& scratch);
  void FindDeltas(const Layer& layer, const Batch& batch, Scratch& scratch);

  // The second phase.
  void SumGradients(std::span<const Block> blocks, IndexRange rows, Scratch& scratch,
                    const GradientSink* sink);
  void SumFused(std::span<const Block> blocks, std::size_t i, IndexRange rows, Scratch& scratch,
                const GradientSink* sink, kernels::View gradient);
  void AddPartOf(const Layer& user, std::size_t affine, const Block& block, IndexRange rows,
                 kernels::View gradient);
  void SumOverUsers(const Block& block, IndexRange rows, kernels::View gradient);
  void SumBiases(const Block& block, IndexRange rows, float* gradient);
  void Emit(const Block& block, kernels::View weights, const float* biases,
            const GradientSink& sink);

  [[nodiscard]] std::size_t GroupsIn(std::size_t rows) const {
    return (rows + group_ - 1) / group_;
  }
  LayerState& StateOf(const Block& block) { return states_[block.layer->index]; }

  // A block's part of a flat buffer, and of the matrices that go into and out of its layer.
  template <class T>
  static kernels::PanelView<T> WeightsOf(const Block& block, T* buffer);
  static std::size_t BiasesOf(const Block& block) {
    return block.layer->affines[block.affine].biases + block.unit;
  }
  kernels::View RoundedOf(const Block& block);
  kernels::ConstView OperandOf(const Block& strip);  // the weights in the layer's precision
  kernels::View InputsOf(const Block& block, IndexRange rows);
  kernels::View OutputsOf(const Block& block, IndexRange rows);  // for the last layer, its deltas
  kernels::View DeltasOf(const Block& block, IndexRange rows);

  const Network& network_;
  Floats& parameters_;
  const Examples& examples_;
  ThreadPool& pool_;
  Plan plan_;
  EmbeddingTrainer* embedding_;

  // The steps of the forward pass: up to 64 units of a fused layer, or the whole of any other.
  std::vector<Block> strips_;
  std::vector<Block> blocks_;           // the steps of the second phase
  std::vector<std::size_t> work_done_;  // before each block, and after the last
  std::vector<float> losses_;
  std::size_t group_;  // the number of rows that always go to a thread together
  LayerBuffers values_;
  LayerBuffers deltas_;
  std::optional<DerivativeLoss> derivative_loss_;
  // Each row's table entry, for each embedded column.
  std::vector<kernels::EmbeddingIndex> indices_;
  std::vector<LayerState> states_;
  std::vector<Scratch> scratch_;
  SparseGradient sparse_;
  LoadBalancer by_rows_;
  LoadBalancer by_blocks_;
  bool prefetches_;  // whether the data outgrows one core's cache, or passes between cores
  Floats gradient_;  // only for batches of several chunks
  bool weights_rounded_ = false;  // whether the bf16 copies of the weights are up to date
  bool accumulating_ = false;     // whether earlier chunks of this batch are in `gradient_`
  std::uint64_t chunks_done_ = 0;
};

}  // namespace lamella::net
