#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "net/layers/embedding.h"
#include "net/optim/gradient.h"

namespace lamella::net {

// What an embedding's tables are learned as. Entries that moved on their own would each learn from
// only a few rows, so a number's table is a sum of parts that all its knots share: see
// kernels::EmbeddingParams. The parameters lie after the net's, and only training has them. A
// sparse table has none, since its entries are learned directly, from zero.
class EmbeddingTrainer {
 public:
  // Keeps a reference to the embedding. `first` is the offset of the parameters. `bend`
  // multiplies the rate at which a number's curve may bend.
  EmbeddingTrainer(const Embedding& embedding, std::size_t first, std::uint64_t seed,
                   double bend = 1);

  // Of the net's parameters with these.
  [[nodiscard]] std::size_t BufferSize() const { return end_; }

  void Initialize(Floats& parameters) const;
  void DrawTables(Floats& parameters) const;

  // The gradient of a column's table, for the caller to add to.
  [[nodiscard]] float* TableGradient(std::size_t column) {
    return &of_tables_[embedding_.columns()[column].table];
  }

  // Hands on the gradients of a column's parameters, and draws its table again. Threads may do this
  // for different columns at once. Requires that the table is not sparse.
  void Step(std::size_t column, Floats& parameters, const GradientSink& sink);

 private:
  struct Column {
    std::size_t offset;
    std::vector<float> x;
    std::vector<float> waves;
  };

  [[nodiscard]] kernels::EmbeddingBasis BasisOf(std::size_t column) const;
  // `from` is where the column's parameters start.
  template <class T>
  kernels::EmbeddingParams<T> CurveOf(std::size_t column, T* from) const;

  const Embedding& embedding_;
  std::uint64_t seed_;
  double bend_;
  std::size_t first_;
  std::size_t end_;
  std::vector<Column> columns_;
  Floats of_tables_;
  Floats gradient_;
};

}  // namespace lamella::net
