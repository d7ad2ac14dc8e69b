#pragma once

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
#include "kernels/prefetcher.h"
#include "net/graph/network.h"
#include "net/graph/tangents.h"
#include "net/layers/curves.h"
#include "net/layers/sparse_table.h"
#include "net/optim/sparse_gradient.h"

namespace lamella::net {

// The loss of a batch and its gradient. It knows nothing of optimizers: each piece of the gradient
// is handed on as soon as it is complete, while it is still in cache.
//
// A pass has two phases. Threads first share out the rows, and take them forward and back through
// all layers. They then share out the weights, and sum each one's gradient over all rows in order.
// A window has few weights and many values, so its gradient is summed in the first phase, over
// fixed groups of rows. Neither the number of threads nor their shares change a result.
class Backprop {
 public:
  struct Plan {
    std::size_t batch;  // the most rows that one may have
    float dropout = 0;
    std::uint64_t seed = 0;
    kernels::Precision precision = kernels::Precision::kF32;
    float slope_weight = 0;
  };

  // Keeps references to the first four, and to the curves, which a net with an embedding needs.
  // From the first chunk on, only a sink may change the parameters.
  Backprop(const Network& network, Floats& parameters, const Examples& examples, ThreadPool& pool,
           const Plan& plan, Curves* curves = nullptr);

  // A batch is taken in chunks of at most this many rows.
  static std::size_t ChunkRows(const Network& network, std::size_t batch);
  [[nodiscard]] std::size_t chunk_rows() const { return losses_.size(); }

  // Adds `scale` times the gradient of the rows' weighted losses, and returns the sum of those
  // losses, without the part of any slopes. `sink` is null until the batch's last chunk, and then
  // receives the whole gradient.
  double Add(std::span<const std::uint32_t> rows, float scale, const GradientSink* sink);

  // Between batches, and before the first chunk if it loads.
  void Serialize(Archive& archive) { archive.Serialize(chunks_done_); }

 private:
  // Some rows and columns of one layer's weights. With the first rows go the columns' biases. A
  // layer with a tie has only those, in blocks of no rows.
  struct Block {
    std::size_t layer;
    std::size_t input;
    std::size_t inputs;
    std::size_t unit;
    std::size_t units;
  };

  struct Scratch {  // of one thread
    Pass pass;
    Floats gradient;  // of one block, and then of its biases
    // For bf16: a block that is being rounded, and operands as pairs.
    kernels::Panels transposed;
    kernels::Panels left;
    kernels::Panels deltas;
  };

  // What it keeps for each layer.
  struct Stage {
    kernels::Precision precision = kernels::Precision::kF32;
    bool plain = false;  // dense, and the only user of its weights in training
    // Its weights as pairs of bf16. The thread that moves a block rounds it at once, so the floats
    // never leave that core, and the others fetch only half the bytes.
    kernels::Panels rounded;
    kernels::Panels transposed;  // empty if no deltas go below the layer
    // Of a window: the gradient of each group of rows.
    std::vector<kernels::Panels> partial_weights;
    std::vector<Floats> partial_biases;
  };

  [[nodiscard]] Stage StageOf(std::size_t index) const;
  void CutIntoBlocks();
  void Round(const Block& block, Scratch& scratch);
  void Forward(std::span<const std::uint32_t> own, IndexRange rows, Scratch& scratch);
  kernels::Prefetcher AheadOf(const Block& strip, IndexRange rows);
  void Backward(IndexRange rows, Scratch& scratch);
  void FindDeltas(std::size_t index, IndexRange rows, Scratch& scratch);
  void SumGradients(std::span<const Block> blocks, IndexRange rows, Scratch& scratch,
                    const GradientSink* sink);
  void SumPlain(std::span<const Block> blocks, std::size_t i, IndexRange rows, Scratch& scratch,
                const GradientSink* sink, kernels::View gradient);
  void SumOverUsers(const Block& block, IndexRange rows, kernels::View gradient);
  void SumBiases(const Block& block, IndexRange rows, float* gradient);
  void HandOn(const Block& block, kernels::View weights, const float* biases,
              const GradientSink& sink);
  void SumTableGradients(IndexRange columns, std::size_t rows, const GradientSink* sink);

  [[nodiscard]] std::size_t GroupsIn(std::size_t rows) const {
    return (rows + group_ - 1) / group_;
  }

  // A block's part of a flat buffer, and of the matrices that go into and out of it.
  template <class T>
  kernels::PanelView<T> WeightsOf(const Block& block, T* buffer) const;
  kernels::View RoundedOf(const Block& block);
  kernels::ConstView OperandOf(const Block& strip);  // whichever of those two its precision takes
  kernels::View InputsOf(const Block& block, IndexRange rows);
  kernels::View OutputsOf(const Block& block, IndexRange rows);  // for the last layer, its deltas
  kernels::View DeltasOf(const Block& block, IndexRange rows);

  const Network& network_;
  Floats& parameters_;
  const Examples& examples_;
  ThreadPool& pool_;
  Plan plan_;
  Curves* curves_;

  // The steps of the forward pass: all inputs to a few units of a plain layer, or all of any other.
  std::vector<Block> strips_;
  std::vector<Block> blocks_;           // the steps of the gradient
  std::vector<std::size_t> work_done_;  // before each of those blocks, and after the last
  std::vector<float> losses_;
  std::size_t group_;  // rows that go to a thread together
  Sheets values_;
  Sheets deltas_;  // dE / d(a layer's sums)
  std::optional<Tangents> tangents_;
  std::vector<kernels::EmbeddingIndex> places_;            // for each embedded column, of each row
  std::vector<std::optional<SparseTable>> sparse_tables_;  // for each embedded column
  std::vector<Stage> stages_;
  std::vector<Scratch> scratch_;
  SparseGradient sparse_;
  LoadBalancer by_rows_;
  LoadBalancer by_blocks_;
  bool far_apart_;   // whether the data outgrows one core's cache, or passes between cores
  Floats gradient_;  // only for batches of several chunks
  bool begun_ = false;
  bool accumulating_ = false;
  std::uint64_t chunks_done_ = 0;
};

}  // namespace lamella::net
