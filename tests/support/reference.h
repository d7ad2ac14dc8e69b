#pragma once

// The mathematics in plain double, written without regard to the code that it checks.

#include <cmath>

#include "kernels/dense.h"

namespace lamella::test {

inline double Unit(kernels::Activation activation, double a) {
  switch (activation) {
    case kernels::Activation::kRelu:
      return a > 0 ? a : 0;
    case kernels::Activation::kSigmoid:
      return 1 / (1 + std::exp(-a));
    case kernels::Activation::kTanh:
      return std::tanh(a);
    case kernels::Activation::kSilu:
      return a / (1 + std::exp(-a));
    case kernels::Activation::kThreshold:
      return a > 0 ? 1 : 0;
    default:
      return a;
  }
}

inline constexpr kernels::Activation kActivations[] = {
    kernels::Activation::kLinear, kernels::Activation::kRelu, kernels::Activation::kSigmoid,
    kernels::Activation::kTanh, kernels::Activation::kSilu};

}  // namespace lamella::test
