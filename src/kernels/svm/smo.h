#pragma once

// Smo is the inner solver of the SVM: sequential minimal optimisation (SMO) on a small quadratic
// program whose Hessian is held in memory.

#include <cstddef>
#include <span>

namespace lamella::kernels {

inline constexpr std::size_t kMaxSmoVariables = 1024;

// A quadratic to minimise subject to lower <= values <= upper, while the sum of the values stays
// fixed.
template <class T>
struct BoxQp {
  // The Hessian. Each row starts on a cache line, and is finite up to the end of its last one.
  const T* matrix;
  std::size_t stride;
  std::span<const double> gradient;  // at the starting values
  std::span<const double> lower;
  std::span<const double> upper;
  // Variables from this index on form a second group, whose sum is fixed separately.
  std::size_t split;
};

// Improves `values` in place and returns the number of SMO iterations. It uses LIBSVM's
// second-order working set selection (Fan, Chen and Lin, 2005): each iteration increases the
// variable with the smallest gradient, and decreases the partner that lowers the objective most. It
// stops when the maximal violation of the KKT conditions is at most `gap`, or when an iteration
// changes nothing.
//
// T must be precise enough to tell apart gradients that differ by `gap`, with ten bits to spare.
// The squares of the gradients must not overflow it.
template <class T>
std::size_t Smo(const BoxQp<T>& problem, double gap, std::size_t max_steps,
                std::span<double> values);

}  // namespace lamella::kernels
