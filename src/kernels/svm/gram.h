#pragma once

// These kernels compute entries K(x, z) of an SVM's kernel (Gram) matrix, in float or in double.
//
// The unit of work is a tile of up to 64 rows z, stored transposed so that each row occupies one
// SIMD lane. Each row x that is run against the tile yields a line of 64 values. A dot product is
// always summed in feature order, so a value is the same in any lane, and with x and z exchanged.

#include <cstddef>
#include <cstdint>
#include <span>

namespace lamella::kernels {

inline constexpr std::size_t kTileWidth = 64;

// The stride of a dense matrix is a multiple of this, and its spare columns are zero.
inline constexpr std::size_t kRowPadding = 16;

// A view of a row-major matrix.
template <class T>
struct DenseRows {
  const T* values;
  std::size_t width;
  std::size_t stride;
};

// A view of a matrix in compressed sparse row (CSR) form.
template <class T>
struct SparseRows {
  const std::size_t* starts;
  const std::uint32_t* indices;
  const T* values;
};

// A tile of sparse rows, which stores 64 values only for the features that its rows use. Every
// other feature maps to line 0, which is all zeros.
template <class T>
struct SparseTile {
  const T* lines;
  const std::uint32_t* line_of;  // for each feature
};

// Indices of rows in a matrix.
using RowList = std::span<const std::uint32_t>;

// The kernels for one floating-point type.
template <class T>
struct Gram {
  // One line of output for each row of a list. Each starts on a cache line.
  using Lines = std::span<T* const>;

  // Fills a dense tile of stride x 64 values. Lanes beyond the list repeat its last row.
  static void Gather(DenseRows<T> matrix, RowList rows, T* tile);

  // out[i][lane] = x[rows[i]] . z[lane]
  static void Dots(DenseRows<T> x, RowList rows, const T* tile, Lines out);
  static void Dots(SparseRows<T> x, RowList rows, SparseTile<T> tile, Lines out);

  // Returns x . x, rounded as Dots rounds it, so that equal rows have a distance of exactly zero.
  static T Square(std::span<const T> x);

  // The next three turn dot products into kernel values, in place.

  // exp(-gamma |x - z|^2). Values below 1e-24 are only known to be that small.
  static void Rbf(T gamma, const T* squares, RowList rows, const T* tile_squares, Lines lines);
  // (gamma x . z + offset)^degree
  static void Polynomial(T gamma, T offset, unsigned degree, Lines lines);
  // tanh(gamma x . z + offset)
  static void Sigmoid(T gamma, T offset, Lines lines);

  // Adds coefficients[i] * lines[i][first + c] to sums[c], for all i and c. At most eight terms are
  // added in T before they go into a double. `sums` starts on a cache line, and its size is a
  // multiple of 64.
  static void Accumulate(std::span<const T* const> lines, const T* coefficients, std::size_t first,
                         std::span<double> sums);

  // Adds coefficients[i] * values[rows[i]] to `sum` for all i, rounded as in a lane of Accumulate.
  static void AccumulateOne(const T* values, RowList rows, const double* coefficients, double& sum);
};

}  // namespace lamella::kernels
