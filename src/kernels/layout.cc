#include "kernels/layout.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/layout.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE void CopyLineZeroingNaN(const float* from, float* to) {
  for (std::size_t i = 0; i < kPanel; i += kLanes) {
    const Vec values = hn::LoadU(Tag(), from + i);
    Store(hn::IfThenZeroElse(hn::IsNaN(values), values), to + i);
  }
}

}  // namespace

void GatherRows(const float* matrix, std::size_t cols, std::span<const std::uint32_t> rows,
                View out) {
  const std::size_t whole = cols / kPanel * kPanel;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const float* from = matrix + rows[r] * cols;
    const float* ahead = matrix + rows[std::min(r + 4, rows.size() - 1)] * cols;
    std::size_t col = 0;
    for (; col < whole; col += kPanel) {
      __builtin_prefetch(ahead + col);
      CopyLineZeroingNaN(from + col, &out(r, col));
    }
    for (; col < out.cols; col += kPanel) {
      for (std::size_t i = 0; i < kPanel; i += kLanes) Store(All(0), &out(r, col) + i);
    }
    for (col = whole; col < cols; ++col) out(r, col) = std::isnan(from[col]) ? 0 : from[col];
  }
}

void Transpose(ConstView in, View out) {
  for (std::size_t col = 0; col < Padded(in.cols); col += kLanes) {
    for (std::size_t row = 0; row < Padded(in.rows); row += kLanes) {
      const float* from = &in(row, col);
      float* to = &out(col, row);
      Vec square[kLanes];
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kLanes; ++i) square[i] = Load(from + i * kPanel);
      TransposeSquare<float>(square);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kLanes; ++i) Store(square[i], to + i * kPanel);
    }
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void GatherRows(const float* matrix, std::size_t cols, std::span<const std::uint32_t> rows,
                View out) {
  LAMELLA_DISPATCH(GatherRows)(matrix, cols, rows, out);
}

void Transpose(ConstView in, View out) { LAMELLA_DISPATCH(Transpose)(in, out); }

}  // namespace lamella::kernels
#endif
