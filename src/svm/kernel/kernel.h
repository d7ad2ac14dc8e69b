#pragma once

#include <cstdint>

#include "lamella/svm/kernel_function.h"

namespace lamella::svm {

enum class KernelKind {
  kLinear,      // x . z
  kPolynomial,  // (gamma x . z + coef0)^degree
  kRbf,         // exp(-gamma |x - z|^2)
  kSigmoid,     // tanh(gamma x . z + coef0)
  // z[x[0]]: the first input of a training row says which input of any row is its kernel value.
  kPrecomputed,
  kCustom,
};

constexpr bool HasGamma(KernelKind kind) {
  return kind >= KernelKind::kPolynomial && kind <= KernelKind::kSigmoid;
}
constexpr bool HasCoef0(KernelKind kind) { return HasGamma(kind) && kind != KernelKind::kRbf; }
constexpr bool IsOfDotProducts(KernelKind kind) { return kind < KernelKind::kPrecomputed; }

struct Kernel {
  KernelKind kind = KernelKind::kRbf;
  double gamma = 1;
  double coef0 = 0;
  std::int64_t degree = 3;
  KernelFunction custom;
};

}  // namespace lamella::svm
