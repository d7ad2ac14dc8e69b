// This file defines the SIMD vector types and small helpers that all kernels share. Highway
// compiles it once for each instruction set, which is why its include guard toggles.

#if defined(LAMELLA_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMELLA_KERNELS_VECTOR_INL_H
#undef LAMELLA_KERNELS_VECTOR_INL_H
#else
#define LAMELLA_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>

#include "kernels/panels.h"
#include "kernels/simd/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The widest vector of T that fits in a cache line, with its Highway tag and its number of lanes.
template <class T>
using TagOf = hn::CappedTag<T, 64 / sizeof(T)>;
template <class T>
using VecOf = hn::Vec<TagOf<T>>;
template <class T>
inline constexpr std::size_t kLanesOf = hn::MaxLanes(TagOf<T>());

using Tag = TagOf<float>;
using Vec = VecOf<float>;
inline constexpr std::size_t kLanes = kLanesOf<float>;

// The number of registers that a tile may use as accumulators, leaving a few for the operands.
inline constexpr std::size_t kAccumulators = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 24 : 12;

HWY_INLINE Vec All(float value) { return hn::Set(Tag(), value); }

template <class T>
HWY_INLINE VecOf<T> Load(const T* from) {
  return hn::Load(TagOf<T>(), from);
}

template <class T>
HWY_INLINE void Store(VecOf<T> value, T* to) {
  hn::Store(value, TagOf<T>(), to);
}

// Returns `result`, with NaN wherever `input` has one. Highway's Min, Max and mathematical
// functions drop NaN on some targets, and that would hide a diverged or overflowing model.
template <class V>
HWY_INLINE V KeepNaN(V input, V result) {
  return hn::IfThenElse(hn::IsNaN(input), input, result);
}

// Transposes a square block in registers. Separating even from odd elements rotates the bits of an
// element's index by one place, so log2(lanes) rounds swap the row's bits with the column's.
template <class T>
HWY_INLINE void TransposeSquare([[maybe_unused]] VecOf<T> (&lines)[kLanesOf<T>]) {
#if HWY_TARGET != HWY_SCALAR
  constexpr std::size_t kHalf = kLanesOf<T> / 2;
#pragma GCC unroll 4
  for (std::size_t round = 1; round <= kHalf; round *= 2) {
    VecOf<T> next[2 * kHalf];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kHalf; ++i) {
      next[i] = hn::ConcatEven(TagOf<T>(), lines[2 * i + 1], lines[2 * i]);
      next[i + kHalf] = hn::ConcatOdd(TagOf<T>(), lines[2 * i + 1], lines[2 * i]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < 2 * kHalf; ++i) lines[i] = next[i];
  }
#endif
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
