#pragma once

// EmbeddingTrainer trains the lookup tables of an Embedding.
//
// Table entries that were trained independently would each learn from only a few rows. So a numeric
// column's table is built from parameters that all its knots share (see kernels::EmbeddingParams),
// and is rebuilt after every step. These parameters follow the net's own in the flat buffer, and
// exist only during training: a model file stores just the tables.
//
// The table of a column with very many categories is trained directly instead, from zero. A step
// updates only the cache lines that its batch looked up, whatever the size of the table.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "net/layers/embedding.h"
#include "net/optim/constraints.h"
#include "net/optim/gradient.h"

namespace lamella::net {

class EmbeddingTrainer {
 public:
  // Keeps a reference to the embedding. `first` is the offset of its parameters in the flat buffer.
  // `bend` multiplies the learning rate of the nonlinear parts of the numeric columns' tables.
  // The table of a column that is not 0 in `monotone` rises with its knots, in every channel.
  EmbeddingTrainer(const Embedding& embedding, std::size_t first, std::uint64_t seed,
                   double bend = 1, std::span<const std::int8_t> monotone = {});

  // The size of a buffer with both the net's parameters and this trainer's.
  [[nodiscard]] std::size_t BufferSize() const { return end_; }

  // Draws this trainer's initial parameters, and builds the tables from them.
  void Initialize(Floats& parameters) const;
  void BuildTables(Floats& parameters) const;

  // Adds the constraints that keep the monotone columns' tables rising. Requires that neither array
  // is empty.
  void Constrain(Constraints& constraints) const;

  // Accumulates one column's gradient for a chunk of rows, from the input layer's `deltas` and the
  // entries that the rows looked up. `sink` is null until the batch's last chunk, and then receives
  // the gradient. Threads may call this for different columns at once.
  void Accumulate(std::size_t column, kernels::ConstView deltas,
                  std::span<const kernels::EmbeddingIndex> indices, Floats& parameters,
                  const GradientSink* sink);

 private:
  struct Column {
    std::size_t offset;                  // of its parameters
    std::vector<float> knots;            // empty for a categorical column
    std::vector<float> waves;            // see kernels::EmbeddingBasis
    std::vector<std::uint32_t> touched;  // the cache lines of a sparse table that the batch read
    bool monotone = false;
  };

  void StepDense(std::size_t column, float* table_gradient, Floats& parameters,
                 const GradientSink& sink);
  void StepSparse(std::size_t column, float* table_gradient, const GradientSink& sink);

  [[nodiscard]] kernels::EmbeddingBasis BasisOf(std::size_t column) const;
  // Divides the column's parameters, or their gradient, which start at `from`.
  template <class T>
  kernels::EmbeddingParams<T> ParamsOf(std::size_t column, T* from) const;

  const Embedding& embedding_;
  std::uint64_t seed_;
  double bend_;
  std::size_t first_;
  std::size_t end_;
  std::vector<Column> columns_;
  Floats table_gradients_;
  Floats gradient_;  // of this trainer's parameters
};

}  // namespace lamella::net
