#pragma once

// SparseGradient computes the gradient of the first layer's weights for sparse inputs, such as the
// terms of a text. Only the inputs that occur in a batch have a gradient, and the weights of the
// others get no optimizer step at all.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "net/graph/network.h"
#include "net/optim/gradient.h"

namespace lamella::net {

class SparseGradient {
 public:
  // Keeps references to both.
  SparseGradient(const Network& network, const Inputs& inputs)
      : network_(network), inputs_(inputs) {}

  // Adds the gradient of a chunk of rows, given `deltas`, the loss's gradient with respect to the
  // first layer's pre-activations. `sink` is null until the batch's last chunk. If a batch may have
  // several chunks, `accumulator` is a zeroed buffer laid out like the parameters. Otherwise it is
  // null.
  void Add(std::span<const std::uint32_t> rows, kernels::ConstView deltas, float* accumulator,
           ThreadPool& pool, std::size_t threads, const GradientSink* sink);

 private:
  // A nonzero input of one row.
  struct Entry {
    std::uint32_t input;
    std::uint32_t row_in_chunk;
    float value;
  };

  void ListEntries(std::span<const std::uint32_t> rows);

  const Network& network_;
  const Inputs& inputs_;
  std::vector<Entry> entries_;          // sorted by input
  std::vector<std::size_t> starts_;     // where each input's entries begin, and then their end
  std::vector<std::uint32_t> pending_;  // the inputs that have a gradient in the accumulator
};

}  // namespace lamella::net
