#pragma once

// A Kernel names an SVM's kernel function K(x, z) and holds its parameters.

#include <cstdint>

#include "lamella/svm/kernel_function.h"

namespace lamella::svm {

// The values are those of LIBSVM's -t option, followed by kCustom.
enum class KernelKind {
  kLinear,      // x . z
  kPolynomial,  // (gamma x . z + coef0)^degree
  kRbf,         // exp(-gamma |x - z|^2)
  kSigmoid,     // tanh(gamma x . z + coef0)
  // z[x[0]]: feature 0 of a training row x is the index of the column that holds K(x, z) in any row
  // z, as in LIBSVM.
  kPrecomputed,
  kCustom,
};

constexpr bool HasGamma(KernelKind kind) {
  return kind >= KernelKind::kPolynomial && kind <= KernelKind::kSigmoid;
}
constexpr bool HasCoef0(KernelKind kind) { return HasGamma(kind) && kind != KernelKind::kRbf; }
constexpr bool UsesDotProducts(KernelKind kind) { return kind < KernelKind::kPrecomputed; }

struct Kernel {
  KernelKind kind = KernelKind::kRbf;
  double gamma = 1;
  double coef0 = 0;
  std::int64_t degree = 3;
  KernelFunction custom;
};

}  // namespace lamella::svm
