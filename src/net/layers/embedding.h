#pragma once

// An Embedding turns each numeric or categorical column into width() inputs of a net, through a
// learned lookup table. A category selects one entry of its table. A number interpolates between
// the entries of the two knots around it, so its embedding is piecewise linear.
//
// The embedding fills the graph's input layer, and its tables start the flat parameter buffer.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "features/examples.h"
#include "ir/program.h"
#include "kernels/embedding.h"
#include "net/layers/layer.h"

namespace lamella::net {

// For each numeric column, the ascending values that have a table entry. There are at least two.
using Knots = std::vector<std::vector<float>>;

// Places the knots at quantiles of the training values. More rows give more knots.
Knots ChooseKnots(const Examples& examples, ThreadPool& pool);

// A numeric column's table has an entry for each knot, and then one for a missing value. A
// categorical column's has an entry for each category, and then one for an unknown category. Both
// end with a spare entry, so that interpolation can always read the next one.
class Embedding {
 public:
  struct Column {
    std::size_t table;  // its offset in the parameter buffer
    std::size_t entries;
    bool sparse = false;  // whether a training step updates only the entries that it read
  };

  // A column with more categories than this has a sparse table.
  static constexpr std::size_t kMaxDenseCategories = 1000;

  Embedding() = default;  // embeds nothing: inputs are passed on, with categories one-hot encoded
  // Throws Error unless each numeric input has ascending knots.
  Embedding(const InputShape& inputs, std::size_t width, Knots knots);

  [[nodiscard]] bool empty() const { return columns_.empty(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t outputs() const { return columns_.size() * width_; }
  [[nodiscard]] std::span<const Column> columns() const { return columns_; }  // numeric first
  [[nodiscard]] const Knots& knots() const { return knots_; }
  [[nodiscard]] std::size_t BufferSize() const { return buffer_size_; }

  // Writes the input layer's values for some rows: the embeddings, followed by the sparse inputs if
  // `out` has room for them. The table entries that column c looks up are recorded in `indices`,
  // starting at indices[c * stride].
  void Expand(const Floats& parameters, const Inputs& inputs, std::span<const std::uint32_t> rows,
              kernels::View out, kernels::EmbeddingIndex* indices, std::size_t stride) const;

  // Overwrites the embeddings that Expand wrote with those of another member of the ensemble,
  // without searching for the entries again.
  void ExpandAgain(const Floats& parameters, kernels::View out,
                   const kernels::EmbeddingIndex* indices, std::size_t stride) const;

  // Returns the derivative with respect to one numeric input at `value`, given one row of
  // derivatives with respect to the input layer's values.
  [[nodiscard]] float InputGradient(const float* parameters, std::size_t number, float value,
                                    kernels::ConstView deltas) const;

  // The export has two steps, because all members of an ensemble share the first. LowerIndices
  // finds each column's table entry, and Lower interpolates in one member's tables.
  struct LoweredIndices {
    ops::Value entries;    // rows of Tables()
    ops::Value fractions;  // of the way to the next entry, for each output
  };
  [[nodiscard]] LoweredIndices LowerIndices(const ops::Row& row) const;
  [[nodiscard]] ops::Value Lower(const Floats& parameters, const LoweredIndices& indices) const;

  // All the tables, one after another, as a model file stores them.
  [[nodiscard]] ParameterTensor Tables() const;

 private:
  std::size_t width_ = 0;
  Knots knots_;
  std::vector<Column> columns_;
  std::size_t buffer_size_ = 0;
};

}  // namespace lamella::net
