#pragma once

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

// For each number, the ascending values at which its embedding may bend. There are at least two.
using Knots = std::vector<std::vector<float>>;

Knots ChooseKnots(const Examples& examples, ThreadPool& pool);

// Turns each number and category into `width` inputs of the first layer, by a table of its own. The
// tables lie at the start of a net's parameters.
//
// A number has an entry for each knot, and then one for a gap. A category has one for each level,
// and then one for any other. Both end with one that is only there to be the next.
class Embedding {
 public:
  struct Column {
    std::size_t table;  // its offset
    std::size_t entries;
    bool sparse = false;  // whether a SparseTable trains it. Curves train the others
  };

  // A column with more categories than this has a sparse table.
  static constexpr std::size_t kMostDenseLevels = 1000;

  Embedding() = default;  // of no columns
  // Throws Error unless the knots suit the inputs.
  Embedding(const InputShape& inputs, std::size_t width, Knots knots);

  [[nodiscard]] bool empty() const { return columns_.empty(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t outputs() const { return columns_.size() * width_; }
  [[nodiscard]] std::span<const Column> columns() const { return columns_; }  // numbers first
  [[nodiscard]] const Knots& knots() const { return knots_; }
  [[nodiscard]] std::size_t BufferSize() const { return buffer_size_; }

  // Writes the first layer's inputs for some rows: these outputs, and then any sparse inputs that
  // it has room for. Column c's places go to places[c * stride], and on from there.
  void Expand(const Floats& parameters, const Inputs& inputs, std::span<const std::uint32_t> rows,
              kernels::View out, kernels::EmbeddingIndex* places, std::size_t stride) const;

  // Turns what Expand wrote into the same for another member.
  void ExpandAgain(const Floats& parameters, kernels::View out,
                   const kernels::EmbeddingIndex* places, std::size_t stride) const;

  // The slope along a number at that value, given one row of slopes along the first layer's inputs.
  [[nodiscard]] float InputGradient(const Floats& parameters, std::size_t number, float value,
                                    kernels::ConstView slopes) const;

  // The export has two steps, because all members of an ensemble share the first. LowerPlaces finds
  // each column's table entry, and Lower interpolates in one member's tables.
  struct LoweredPlaces {
    ops::Value entries;    // rows of Tables()
    ops::Value fractions;  // of the way to the next entry, for each output
  };
  [[nodiscard]] LoweredPlaces LowerPlaces(const ops::Row& row) const;
  [[nodiscard]] ops::Value Lower(const Floats& parameters, const LoweredPlaces& places) const;

  // All the tables, one after another, as a model file stores them.
  [[nodiscard]] ParameterTensor Tables() const;

 private:
  std::size_t width_ = 0;
  Knots knots_;
  std::vector<Column> columns_;
  std::size_t buffer_size_ = 0;
};

}  // namespace lamella::net
