#pragma once

// These kernels round the operands of a matrix product to bfloat16 and pack them in pairs. Each
// float of the result holds two numbers that are 16 apart along the product's inner dimension, so
// that whole vectors pair up without a shuffle.

#include <algorithm>
#include <cstddef>

#include "kernels/panels.h"

namespace lamella::kernels {

// Returns the length of an inner dimension of `depth` numbers after packing.
constexpr std::size_t Bf16PairsIn(std::size_t depth) {
  return depth / (2 * kPanel) * kPanel + std::min(depth % (2 * kPanel), kPanel);
}

// These pack pairs of rows, or pairs of columns, and return the part of `buffer` that was written.
// A number without a partner is paired with zero.
ConstView PackBf16Rows(ConstView in, View buffer);
ConstView PackBf16Columns(ConstView in, View buffer);

}  // namespace lamella::kernels
