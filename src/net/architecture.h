#pragma once

// The base class of feed-forward and recurrent nets. An Architecture is the structure of a
// net without its parameters. Those live in a flat buffer that is passed to each call, so one
// Architecture serves all the members of an ensemble.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "features/examples.h"
#include "kernels/panels.h"
#include "net/graph/graph.h"
#include "net/heads/outputs.h"

namespace lamella::net {

class Architecture {
 public:
  virtual ~Architecture() = default;

  [[nodiscard]] const Graph& graph() const { return graph_; }
  // The output heads, which turn logits into losses and predictions.
  [[nodiscard]] const Outputs& outputs() const { return outputs_; }
  [[nodiscard]] Outputs& outputs() { return outputs_; }

  // The number of floats in the parameter buffer. Floats that only pad a panel are zero, and
  // training keeps them so.
  [[nodiscard]] std::size_t BufferSize() const { return graph_.buffer_size; }

  // Changes the parameters so that each logit is multiplied by its factor. Empty `factors` change
  // nothing.
  virtual void ScaleOutputs(std::span<const float> factors, Floats& parameters) const = 0;

  // Runs `rows` forward without dropout, a block at a time, and passes `use` each block's logits
  // and its position in `rows`. Several threads may call `use` at once. Throws Interrupted if
  // cancelled.
  using UseLogits = std::function<void(std::size_t first, kernels::View logits)>;
  virtual void Logits(const Floats& parameters, const Inputs& inputs,
                      std::span<const std::uint32_t> rows, ThreadPool& pool,
                      const UseLogits& use) const = 0;

 protected:
  explicit Architecture(Outputs outputs) : outputs_(std::move(outputs)) {}
  Architecture(const Architecture&) = default;
  Architecture(Architecture&&) = default;
  Architecture& operator=(Architecture&&) = default;

  Outputs outputs_;
  Graph graph_;
};

// Copies a block of rows into its place in a row-major matrix.
inline void CopyRows(kernels::ConstView block, std::size_t first_row, std::span<float> matrix) {
  float* out = matrix.data() + first_row * block.cols;
  for (std::size_t r = 0; r < block.rows; ++r) {
    for (std::size_t k = 0; k < block.cols; ++k) *out++ = block(r, k);
  }
}

}  // namespace lamella::net
