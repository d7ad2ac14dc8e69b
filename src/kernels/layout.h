#pragma once

// Kernels that move numbers without changing them.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace lamella::kernels {

// Row r of `out` becomes row rows[r] of a row-major matrix with `cols` columns, followed by zeros.
// NaN, which marks a gap, becomes zero too. Requires cols <= out.cols.
void GatherRows(const float* matrix, std::size_t cols, std::span<const std::uint32_t> rows,
                View out);

// out = in'. It moves whole 16 x 16 blocks, so both must have room for Padded(rows) rows.
void Transpose(ConstView in, View out);

}  // namespace lamella::kernels
