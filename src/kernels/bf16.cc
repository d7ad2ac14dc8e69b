#include "kernels/bf16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bf16.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include <algorithm>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// Packs `lines` cache lines of `low` with the first `partners` lines of `high`, of which only
// `cols` columns are real. Each number is rounded to the nearest bf16.
HWY_INLINE void Pair(const float* low, const float* high, std::size_t lines, std::size_t partners,
                     std::size_t cols, float* out) {
  const hn::RebindToSigned<Tag> integers;
  const auto limit = hn::Set(integers, static_cast<int>(std::min(cols, kPanel)));
  const hn::RebindToUnsigned<Tag> bits;
  const auto rounded = [&](const float* from) HWY_ATTR {
    return hn::Add(hn::BitCast(bits, Load(from)), hn::Set(bits, 0x8000));
  };
  for (std::size_t i = 0; i < lines * kPanel; i += kLanes) {
    auto pair = hn::ShiftRight<16>(rounded(low + i));
    if (i < partners * kPanel) {
      const auto real =
          hn::RebindMask(bits, hn::Lt(hn::Iota(integers, static_cast<int>(i % kPanel)), limit));
      pair = hn::Or(
          pair, hn::And(rounded(high + i), hn::IfThenElseZero(real, hn::Set(bits, 0xFFFF0000))));
    }
    Store(hn::BitCast(Tag(), pair), out + i);
  }
}

}  // namespace

ConstView PackBf16Rows(ConstView in, View buffer) {
  for (std::size_t col = 0; col < in.cols; col += kPanel) {
    for (std::size_t row = 0; row < in.rows; row += 2 * kPanel) {
      const std::size_t left = in.rows - row;
      const std::size_t lines = std::min(left, kPanel);
      Pair(&in(row, col), &in(row + lines, col), lines, left - lines, kPanel,
           &buffer(row / 2, col));
    }
  }
  return {buffer.data, Bf16PairsIn(in.rows), in.cols, buffer.stride};
}

ConstView PackBf16Columns(ConstView in, View buffer) {
  for (std::size_t col = 0; col < in.cols; col += 2 * kPanel) {
    const bool both = col + kPanel < in.cols;
    Pair(&in(0, col), &in(0, both ? col + kPanel : col), in.rows, both ? in.rows : 0,
         in.cols - col - kPanel, &buffer(0, col / 2));
  }
  return {buffer.data, in.rows, Bf16PairsIn(in.cols), buffer.stride};
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

ConstView PackBf16Rows(ConstView in, View buffer) {
  return LAMELLA_DISPATCH(PackBf16Rows)(in, buffer);
}
ConstView PackBf16Columns(ConstView in, View buffer) {
  return LAMELLA_DISPATCH(PackBf16Columns)(in, buffer);
}

}  // namespace lamella::kernels
#endif
