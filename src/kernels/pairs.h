#pragma once

// Operands for products in bf16. Each float of the result holds two numbers whose places along the
// product's depth are 16 apart, so that whole vectors pair up without a shuffle.

#include <algorithm>
#include <cstddef>

#include "kernels/panels.h"

namespace lamella::kernels {

constexpr std::size_t PairsIn(std::size_t depth) {
  return depth / (2 * kPanel) * kPanel + std::min(depth % (2 * kPanel), kPanel);
}

// Both return the part of `room` that they wrote. Partners that are lacking are zero.
ConstView PairRows(ConstView in, View room);
ConstView PairColumns(ConstView in, View room);

}  // namespace lamella::kernels
