#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "net/layers/embedding.h"
#include "net/optim/gradient.h"

namespace lamella::net {

// Trains the embedding table of a column with many categories. A step updates only the cache lines
// that its batch looked up, so its cost does not depend on the size of the table.
class SparseTable {
 public:
  SparseTable(const Embedding& embedding, std::size_t column, std::size_t batch);

  // Records the entries that a chunk of the batch has looked up.
  void Touch(std::span<const kernels::EmbeddingIndex> places);

  // Hands on those parts of the table's gradient, and sets them to zero.
  void Step(float* gradient, const GradientSink& sink);

 private:
  std::size_t offset_;  // of the table among the parameters
  std::size_t entries_in_line_;
  std::vector<std::uint32_t> touched_;  // lines
};

}  // namespace lamella::net
