#pragma once

// These kernels embed one input column. An embedding table has an entry of `width` floats (4, 8 or
// 16) for each category, or for each knot of a numeric column. A number between two knots is
// interpolated linearly between their entries, which gives a piecewise-linear embedding.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace lamella::kernels {

// A position in an embedding table.
struct EmbeddingIndex {
  std::uint32_t entry;
  float fraction;  // the weight of the next entry in the interpolation; that entry must exist
};

// Writes the embedding of indices[r] to row r of `out`, starting at column `col`.
void EmbeddingForward(const float* table, std::size_t width,
                      std::span<const EmbeddingIndex> indices, View out, std::size_t col);

// Adds the gradient of EmbeddingForward to the table's `gradient`. `deltas` is the gradient of
// `out`.
void EmbeddingBackward(ConstView deltas, std::size_t col, std::size_t width,
                       std::span<const EmbeddingIndex> indices, float* gradient);

// The trainable parameters from which a table is built, or their gradients. For knot k at x[k]:
//
//     table[k] = scale (slope x[k] + amplitude waves[k] + sum(increments[0..k]) + offsets[k])
template <class T>
struct EmbeddingParams {
  T* scale;
  T* slope;  // `width` values
  T* amplitude;
  T* increments;  // `width` values for each knot
  T* offsets;     // `width` values for each entry
};

// The fixed part of the formula above. The first x.size() entries are knots, and any later entry is
// only scale * offsets[k].
struct EmbeddingBasis {
  std::size_t width;
  std::size_t entries;
  std::span<const float> x;
  const float* waves;  // `width` values for each knot: fixed cosines of the knot's rank
};

void BuildEmbeddingTable(const EmbeddingBasis& basis, const EmbeddingParams<const float>& params,
                         float* table);

// Computes the parameters' gradient from the table's gradient, which it then resets to zero.
void EmbeddingParamsGradient(const EmbeddingBasis& basis,
                             const EmbeddingParams<const float>& params, float* table_gradient,
                             const EmbeddingParams<float>& gradient);

}  // namespace lamella::kernels
