#pragma once

// These kernels serve a dense layer whose input is a sparse vector. The layer's weights are stored
// row-major, with one aligned row for each input, padded to whole panels.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace lamella::kernels {

// Computes y += x W for the sparse vector x given by `indices` and `values`. `y` has one row, and
// `stride` is the distance between the rows of `weights`.
void AddSparseProduct(std::span<const std::uint32_t> indices, const float* values,
                      const float* weights, std::size_t stride, View y);

// Computes weight_row += factor * x, where x has one row.
void AddScaledRow(ConstView x, float factor, float* weight_row);

}  // namespace lamella::kernels
