#pragma once

// These kernels are the three matrix products of a dense layer (forward, input gradient and weight
// gradient), with its activations and dropout. Each element is summed in index order whichever tile
// it falls in, so results do not depend on how rows or columns are split among threads.

#include <cstddef>
#include <cstdint>

#include "kernels/panels.h"
#include "kernels/prefetcher.h"

namespace lamella::kernels {

enum class Activation { kLinear, kRelu, kSigmoid, kTanh, kSilu, kThreshold };

// The format of a product's operands; accumulation is always in float. For bf16, the left operand
// of Forward and Backward must come from PackBf16Columns, and every other operand from
// PackBf16Rows. kPortableBf16 emulates the bf16 instruction even on a CPU that has it.
enum class Precision { kF32, kBf16, kPortableBf16 };

// Zeroes each unit with probability `rate`, and scales the others by 1 / (1 - rate). Whether a unit
// is dropped depends only on the key, its column, and its row counted from `first_row`.
struct Dropout {
  float rate = 0;
  std::uint32_t key = 0;
  std::size_t first_row = 0;
};

// Computes y = dropout(h(x w + bias)). Unless `derivative` is empty, it receives dy / d(x w + bias)
// for Backward; dropout applies only then. `bias` is aligned, and padded to whole panels. Requires
// derivative.stride == y.stride.
void Forward(Precision precision, ConstView x, ConstView w, const float* bias, Activation h,
             const Dropout& dropout, View y, View derivative, Prefetcher& prefetcher);

// Applies the activation and dropout of Forward in place, to pre-activations in `y`.
void Activate(Activation h, const Dropout& dropout, View y, View derivative);

// Replaces each pre-activation a by h''(a).
void SecondDerivative(Activation h, View preactivations);

// Computes input_gradient = delta w'. With `multiply`, the product is instead multiplied
// elementwise into `input_gradient`, which turns the derivatives that Forward left there into
// deltas.
void Backward(Precision precision, ConstView delta, ConstView w_transposed, bool multiply,
              View input_gradient);

// Computes gradient = x' delta, or with `accumulate`, gradient += x' delta.
void WeightGradient(Precision precision, ConstView x, ConstView delta, bool accumulate,
                    View gradient, Prefetcher& prefetcher);

// Computes or accumulates the column sums of `delta`. `gradient` is laid out as `bias` is.
void BiasGradient(ConstView delta, bool accumulate, float* gradient);

}  // namespace lamella::kernels
