#pragma once

// A row of inputs against the weights of one linear unit, or of many side by side.

#include <cstddef>
#include <cstdint>
#include <span>

namespace lamella::kernels {

// The dense inputs come first. The others are numbered from there on.
struct Row {
  std::span<const float> dense;
  std::span<const std::uint32_t> indices;
  const float* values;
};

// Weights are inputs x kUnits. They are quickest if they start on a cache line.
template <std::size_t kUnits>
struct RowOps {
  // Looked up once, since a call is only a few nanoseconds long. With `shrinks`, Dot first moves
  // each weight towards zero by `by`, and no further.
  static RowOps ForThisCpu(bool shrinks);

  // sums = x . weights
  void (*dot)(const Row& x, const double* weights, double by, double* sums);
  // weights += x factors'
  void (*add)(const Row& x, const double* factors, double* weights);
};

inline constexpr std::size_t kUnitsInLine = 8;

// As RowOps, for any number of units that is a multiple of kUnitsInLine.
struct WideRowOps {
  static WideRowOps ForThisCpu(bool shrinks);

  void (*dot)(const Row& x, const double* weights, double by, std::span<double> sums);
  void (*add)(const Row& x, std::span<const double> factors, double* weights);
  // values = exp(values - shift), where no value is above the shift. Returns their sum.
  double (*exp)(std::span<double> values, double shift);
};

}  // namespace lamella::kernels
