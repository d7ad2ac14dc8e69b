#pragma once

// These kernels copy matrices into panel layout (kernels/panels.h) and transpose them.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace lamella::kernels {

// Copies row rows[r] of a row-major matrix with `cols` columns to row r of `out`, padded with
// zeros. NaN, which marks a missing value, becomes zero. Requires cols <= out.cols.
void GatherRows(const float* matrix, std::size_t cols, std::span<const std::uint32_t> rows,
                View out);

// Writes the transpose of `in` to `out`. It moves whole 16 x 16 blocks, so both matrices must have
// storage for Padded(rows) rows.
void Transpose(ConstView in, View out);

}  // namespace lamella::kernels
