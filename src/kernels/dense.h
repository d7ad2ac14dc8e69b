#pragma once

// The three matrix products of a dense layer. Each element is summed in index order whatever tile
// it falls in, so a result does not depend on how rows or columns are shared among calls.

#include <cstddef>
#include <cstdint>

#include "kernels/lookahead.h"
#include "kernels/panels.h"

namespace lamella::kernels {

enum class Activation { kLinear, kRelu, kSigmoid, kTanh, kSilu };

// With bf16, both operands of a product must come from PairRows, but for a left operand that is not
// transposed, which comes from PairColumns. Sums are floats either way.
enum class Precision { kF32, kBf16, kPortableBf16 };

// Zeroes each unit with probability `rate`, and scales the others by 1 / (1 - rate). Whether a unit
// is dropped depends only on the key, its column, and its row counted from `first_row`.
struct Dropout {
  float rate = 0;
  std::uint32_t key = 0;
  std::size_t first_row = 0;
};

// y = h(x w + bias). `bias` is aligned, and padded to whole panels.
void Forward(ConstView x, ConstView w, const float* bias, Activation h, View y);

// The same with dropout, and also slope = dy / d(x w + bias) for Backward.
// Requires slope.stride == y.stride.
void Forward(Precision precision, ConstView x, ConstView w, const float* bias, Activation h,
             const Dropout& dropout, View y, View slope, Lookahead& ahead);

// The second half of that, on sums in place. `slope` may be empty.
void Activate(Activation h, const Dropout& dropout, View y, View slope);

// Turns the slopes of the layer below into its deltas: below *= delta w', element by element.
void Backward(Precision precision, ConstView delta, ConstView w_transposed, View below);

// gradient = x' delta, or with `accumulate`, gradient += x' delta.
void WeightGradient(Precision precision, ConstView x, ConstView delta, bool accumulate,
                    View gradient, Lookahead& ahead);

// The same for the biases: the column sums of delta. `gradient` is laid out as `bias` is.
void BiasGradient(ConstView delta, bool accumulate, float* gradient);

}  // namespace lamella::kernels
