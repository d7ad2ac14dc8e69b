#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "net/graph/network.h"
#include "net/optim/gradient.h"

namespace lamella::net {

// The gradient of the first layer's weights from sparse inputs. It exists only for the inputs that
// a batch has, and the others' weights get no step at all.
class SparseGradient {
 public:
  // Keeps references to both.
  SparseGradient(const Network& network, const Inputs& inputs)
      : network_(network), inputs_(inputs) {}

  // As Backprop::Add, given the first layer's deltas for these rows. `whole` is a flat buffer of
  // zeros if a batch may have several chunks, and otherwise null.
  void Add(std::span<const std::uint32_t> rows, kernels::ConstView deltas, float* whole,
           ThreadPool& pool, std::size_t threads, const GradientSink* sink);

 private:
  struct Entry {
    std::uint32_t input;
    std::uint32_t place;  // of its row in the chunk
    float value;
  };

  void ListEntries(std::span<const std::uint32_t> rows);

  const Network& network_;
  const Inputs& inputs_;
  std::vector<Entry> entries_;          // by input
  std::vector<std::size_t> starts_;     // of each input's entries, and their end
  std::vector<std::uint32_t> waiting_;  // the inputs of earlier chunks
};

}  // namespace lamella::net
