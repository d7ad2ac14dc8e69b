#pragma once

// These kernels multiply one row of features by the weights of a linear model (BLAS dot and gemv),
// and add a multiple of the row to the weights (axpy and ger). A unit is one weight vector, such as
// that of one class.

#include <cstddef>
#include <cstdint>
#include <span>

namespace lamella::kernels {

// A row of features with a dense part and a sparse part. Sparse index i refers to feature
// dense.size() + i.
struct Row {
  std::span<const float> dense;
  std::span<const std::uint32_t> indices;
  const float* values;
};

// The operations for weights stored as features x kUnits. They are fastest if the weights start on
// a cache line.
template <std::size_t kUnits>
struct RowOps {
  // Returns function pointers to keep, since a call takes only nanoseconds. With `soft_threshold`,
  // dot first moves each weight towards zero by `threshold`, as an L1 penalty does.
  static RowOps ForThisCpu(bool soft_threshold);

  // scores = x . weights
  void (*dot)(const Row& x, const double* weights, double threshold, double* scores);
  // weights += x factors'
  void (*add)(const Row& x, const double* factors, double* weights);
};

// The number of double weights in a cache line.
inline constexpr std::size_t kUnitsInLine = 8;

// The operations of RowOps, for any number of units that is a multiple of kUnitsInLine.
struct WideRowOps {
  static WideRowOps ForThisCpu(bool soft_threshold);

  void (*dot)(const Row& x, const double* weights, double threshold, std::span<double> scores);
  void (*add)(const Row& x, std::span<const double> factors, double* weights);
  // Computes values = exp(values - shift) and returns their sum. No value may exceed `shift`.
  double (*exp)(std::span<double> values, double shift);
};

}  // namespace lamella::kernels
