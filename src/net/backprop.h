#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/floats.h"
#include "base/team.h"
#include "features/examples.h"
#include "kernels/panels.h"
#include "net/network.h"

namespace lamella::net {

// The gradient for a stretch of the flat parameter buffer.
struct GradientPiece {
  std::size_t offset;
  std::span<const float> values;
  bool biases;
};

// The loss of a batch and its gradient. It knows nothing of optimizers: each piece of the gradient
// is handed on as soon as it is complete, while it is still in cache.
//
// A pass has two phases. Threads first share out the rows, and take them forward and back through
// all layers. They then share out the weights, and sum each one's gradient over all rows in order.
// No sum is ever split between threads, so their number cannot change a result.
class Backprop {
 public:
  // May be called on several threads at once, for different pieces. It may change the parameters
  // of the piece that it is given; nothing else may change them while this object lives.
  using UseGradient = std::function<void(const GradientPiece&)>;

  // Keeps references to the first four. No batch may have more than `batch` rows.
  Backprop(const Network& network, const Floats& parameters, const Examples& examples, Team& team,
           std::size_t batch, float dropout, std::uint64_t seed);

  // A batch is taken in chunks of at most this many rows.
  [[nodiscard]] std::size_t chunk_rows() const { return losses_.size(); }

  // Adds `scale` times the gradient of the rows' weighted losses, and returns the sum of those
  // losses. `use` is null until the batch's last chunk, and then receives the whole gradient.
  double Add(std::span<const std::uint32_t> rows, float scale, const UseGradient* use);

 private:
  // Some rows and columns of one layer's weights. With the first rows go the columns' biases.
  struct Block {
    std::size_t layer;
    std::size_t input;
    std::size_t inputs;
    std::size_t unit;
    std::size_t units;
  };

  void ShareOutBlocks();
  void Propagate(std::span<const std::uint32_t> rows, Share share, float scale);
  void SumGradient(const Block& block, std::size_t rows, float* scratch, const UseGradient* use);
  void Transpose(const Block& block);

  const Network& network_;
  const Floats& parameters_;
  const Examples& examples_;
  Team& team_;
  float dropout_;
  std::uint64_t seed_;

  std::vector<float> losses_;
  std::vector<kernels::Panels> inputs_;      // of each layer
  std::vector<kernels::Panels> deltas_;      // of each layer: dE / d(its sums)
  std::vector<kernels::Panels> transposed_;  // the weights of each layer but the first
  std::vector<std::vector<Block>> blocks_;   // of each thread
  std::vector<Floats> scratch_;              // of each thread: one block's gradient
  Floats gradient_;                          // only for batches of several chunks
  bool accumulating_ = false;
  std::uint64_t chunks_done_ = 0;
};

}  // namespace lamella::net
