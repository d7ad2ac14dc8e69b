// Names shared by all vector code. Highway compiles this once for each instruction set.

#if defined(LAMELLA_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMELLA_KERNELS_VECTOR_INL_H
#undef LAMELLA_KERNELS_VECTOR_INL_H
#else
#define LAMELLA_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>

#include "kernels/panels.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, kPanel>;
using Vec = hn::Vec<Tag>;

inline constexpr std::size_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vec All(float value) { return hn::Set(Tag(), value); }
HWY_INLINE Vec Load(const float* from) { return hn::Load(Tag(), from); }
HWY_INLINE void Store(Vec value, float* to) { hn::Store(value, Tag(), to); }

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
