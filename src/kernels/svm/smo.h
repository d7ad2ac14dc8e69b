#pragma once

#include <cstddef>
#include <span>

namespace lamella::kernels {

inline constexpr std::size_t kMostSmoVariables = 1024;

// A quadratic to minimise within a box, while the sum of the values stays as it is.
template <class T>
struct BoxedQuadratic {
  // The second derivatives. Each row starts on a cache line, and is finite to the end of one.
  const T* matrix;
  std::size_t stride;
  std::span<const double> gradient;  // at the starting values
  std::span<const double> lower;
  std::span<const double> upper;
  std::size_t split;  // the variables from here on, if any, keep a sum of their own
};

// Sequential minimal optimisation, with the second-order choice of Fan, Chen and Lin (2005). Each
// step raises the variable with the least gradient, and lowers the partner that gains most. It
// stops when no gradient of a variable that can fall is more than `gap` above that of one that can
// rise, or when a step changes nothing. Returns the number of steps.
//
// T, less its last ten bits, must tell gradients apart that differ by `gap`, and hold their
// squares.
template <class T>
std::size_t Smo(const BoxedQuadratic<T>& problem, double gap, std::size_t most_steps,
                std::span<double> values);

}  // namespace lamella::kernels
