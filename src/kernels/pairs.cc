#include "kernels/pairs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pairs.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include <algorithm>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// Rounds `lines` lines of `low`, and `cols` columns of the first `partners` of `high`, to the
// nearest bf16.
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

ConstView PairRows(ConstView in, View room) {
  for (std::size_t col = 0; col < in.cols; col += kPanel) {
    for (std::size_t row = 0; row < in.rows; row += 2 * kPanel) {
      const std::size_t left = in.rows - row;
      const std::size_t lines = std::min(left, kPanel);
      Pair(&in(row, col), &in(row + lines, col), lines, left - lines, kPanel, &room(row / 2, col));
    }
  }
  return {room.data, PairsIn(in.rows), in.cols, room.stride};
}

ConstView PairColumns(ConstView in, View room) {
  for (std::size_t col = 0; col < in.cols; col += 2 * kPanel) {
    const bool both = col + kPanel < in.cols;
    Pair(&in(0, col), &in(0, both ? col + kPanel : col), in.rows, both ? in.rows : 0,
         in.cols - col - kPanel, &room(0, col / 2));
  }
  return {room.data, in.rows, PairsIn(in.cols), room.stride};
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

ConstView PairRows(ConstView in, View room) { return LAMELLA_DISPATCH(PairRows)(in, room); }
ConstView PairColumns(ConstView in, View room) { return LAMELLA_DISPATCH(PairColumns)(in, room); }

}  // namespace lamella::kernels
#endif
