#pragma once

// These kernels turn the dot products of gram.h into the Gaussian-weighted averages of a
// probabilistic neural net. A line holds 64 values for one centre: one for each row of a tile.
// Lanes never mix, except in the gradient.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/svm/gram.h"

namespace lamella::kernels {

// A number for each row of a tile.
struct alignas(64) Line : std::array<double, kTileWidth> {
  explicit Line(double value = 0) : array() { fill(value); }
};

// Running sums of k = exp(exponent - top), where `top` is the largest exponent so far. Subtracting
// it keeps a row that is far from every centre from giving 0 / 0.
struct ParzenSums {
  Line top{std::numeric_limits<double>::lowest()};
  Line total;   // of k
  Line moment;  // of k times the centre's target
};

// The derivative of a loss with respect to the exponent of centre i, in each lane, is
// k_i exp(shift) (constant + slope * target_i).
struct ParzenSlopes {
  Line shift;  // at most 0
  Line constant;
  Line slope;
};

// The lanes of one partial sum of a gradient.
inline constexpr std::size_t kGradientLanes = 8;

// The centres, and how their inputs are weighted.
struct ParzenCentres {
  SparseRows<double> rows;
  const double* targets;
  const double* precisions;  // 1 / sigma^2 for each input
};

// Each of these takes `count` consecutive lines, which start on a cache line.
struct Parzen {
  // Sets lines[i][lane] to minus infinity wherever keys[i] == tile_keys[lane].
  static void ExcludeMatches(double* lines, std::size_t count, const double* keys,
                             const Line& tile_keys);

  // Replaces lines[i] by k_i = exp(lines[i] + offsets[i] - top), and adds that to the sums. A value
  // below 1e-24 becomes zero. Only the first `lanes` lanes need be computed.
  static void AddGaussians(double* lines, std::size_t count, const double* offsets,
                           const double* targets, std::size_t lanes, ParzenSums& sums);

  // Wherever lines[i] + offsets[i] exceeds `top`, stores it there, and first + i in `index`.
  static void KeepLargest(const double* lines, std::size_t count, const double* offsets,
                          std::size_t first, Line& top, Line& index);

  // The lines hold k for centres `first` onwards, and `tile` holds the rows x times the precisions.
  // With a as in ParzenSlopes, this adds the sum over lanes and centres c of
  // a precision_j (x_j c_j - c_j^2 / 2) to the kGradientLanes partial sums at group_of[j].
  static void AddPrecisionGradient(const double* lines, std::size_t count,
                                   const ParzenCentres& centres, std::size_t first,
                                   SparseTile<double> tile, const ParzenSlopes& slopes,
                                   const std::uint32_t* group_of, double* partial_sums);
};

}  // namespace lamella::kernels
