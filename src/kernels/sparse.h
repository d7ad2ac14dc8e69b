#pragma once

// A layer's weights from sparse inputs: for each input, one aligned line of whole panels.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace lamella::kernels {

// y += the sum of values[i] times the line of input indices[i]. `y` has one row.
void AddLines(std::span<const std::uint32_t> indices, const float* values, const float* lines,
              std::size_t stride, View y);

// line += factor times the one row of x.
void AddScaledRow(ConstView x, float factor, float* line);

}  // namespace lamella::kernels
