#pragma once

// Kernel values K(x, z), in float or in double.
//
// The unit of work is a strip: up to 64 rows z, laid side by side so that each fills one lane of
// the vectors. Rows x then stream past it, and each yields a line of 64 values. A value is summed
// over the inputs in their order, so it is the same in any lane, and with x and z exchanged.

#include <cstddef>
#include <cstdint>
#include <span>

namespace lamella::kernels {

inline constexpr std::size_t kStrip = 64;

// The stride of a dense matrix is a multiple of this, and its spare columns are zero.
inline constexpr std::size_t kRowPadding = 16;

template <class T>
struct DenseRows {
  const T* values;
  std::size_t width;
  std::size_t stride;
};

template <class T>
struct SparseRows {
  const std::size_t* starts;
  const std::uint32_t* indices;
  const T* values;
};

// A strip of sparse rows has a line only for the inputs that they use. Line 0 is zeros.
template <class T>
struct SparseStrip {
  const T* lines;
  const std::uint32_t* line_of;  // for each input
};

using RowList = std::span<const std::uint32_t>;

template <class T>
struct Gram {
  // One line of output for each row of a list. Each starts on a cache line.
  using Lines = std::span<T* const>;

  // Fills a strip of stride x 64 values. Lanes beyond the list repeat its last row.
  static void Gather(DenseRows<T> matrix, RowList rows, T* strip);

  // out[i][lane] = x[rows[i]] . z[lane]
  static void Dots(DenseRows<T> x, RowList rows, const T* strip, Lines out);
  static void Dots(SparseRows<T> x, RowList rows, SparseStrip<T> strip, Lines out);

  // x . x, rounded just as Dots rounds it, so that equal rows are at a distance of exactly zero.
  static T Square(std::span<const T> x);

  // Each of these turns dot products into kernel values, in place.

  // exp(-gamma |x - z|^2). Values below 1e-24 are only known to be that small.
  static void Rbf(T gamma, const T* squares, RowList rows, const T* strip_squares, Lines lines);
  // (gamma x . z + offset)^degree
  static void Polynomial(T gamma, T offset, unsigned degree, Lines lines);
  // tanh(gamma x . z + offset)
  static void Sigmoid(T gamma, T offset, Lines lines);

  // sums[c] += the sum of factors[i] * lines[i][first + c], for c below a multiple of 64. No more
  // than eight terms are added in T. `sums` starts on a cache line.
  static void Accumulate(std::span<const T* const> lines, const T* factors, std::size_t first,
                         std::span<double> sums);

  // sum += the sum of factors[i] * values[rows[i]], rounded just as in one lane of Accumulate.
  static void AccumulateOne(const T* values, RowList rows, const double* factors, double& sum);
};

}  // namespace lamella::kernels
