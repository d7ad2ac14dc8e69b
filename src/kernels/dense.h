#pragma once

// The three matrix products of a dense layer. Each element is summed in index order whatever tile
// it falls in, so a result does not depend on how rows or columns are shared among calls.

#include <cstddef>
#include <cstdint>

#include "kernels/lookahead.h"
#include "kernels/panels.h"

namespace lamella::kernels {

enum class Activation { kLinear, kRelu, kSigmoid, kTanh, kSilu, kThreshold };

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

// y = h(x w + bias) with dropout, and slope = dy / d(x w + bias) for Backward, unless that is
// empty. `bias` is aligned, and padded to whole panels.
// Requires slope.stride == y.stride.
void Forward(Precision precision, ConstView x, ConstView w, const float* bias, Activation h,
             const Dropout& dropout, View y, View slope, Lookahead& ahead);

// The second half of that, on sums in place. `slope` may be empty.
void Activate(Activation h, const Dropout& dropout, View y, View slope);

// Replaces sums a by h''(a).
void Bend(Activation h, View sums);

// below = delta w'. With `multiply` it multiplies what is there, and so turns slopes into deltas.
void Backward(Precision precision, ConstView delta, ConstView w_transposed, bool multiply,
              View below);

// gradient = x' delta, or with `accumulate`, gradient += x' delta.
void WeightGradient(Precision precision, ConstView x, ConstView delta, bool accumulate,
                    View gradient, Lookahead& ahead);

// The same for the biases: the column sums of delta. `gradient` is laid out as `bias` is.
void BiasGradient(ConstView delta, bool accumulate, float* gradient);

}  // namespace lamella::kernels
