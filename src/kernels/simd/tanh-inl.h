// Tanh is a fast vectorised hyperbolic tangent, for activations and recurrent gates. Highway
// compiles this file once for each instruction set.

#if defined(LAMELLA_KERNELS_TANH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMELLA_KERNELS_TANH_INL_H
#undef LAMELLA_KERNELS_TANH_INL_H
#else
#define LAMELLA_KERNELS_TANH_INL_H
#endif

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {

// Clamps x to [-limit, limit].
HWY_INLINE Vec Within(float limit, Vec x) { return hn::Min(All(limit), hn::Max(All(-limit), x)); }

// Uses the minimax rational approximation a p(a^2) / q(a^2) on [-9, 9], beyond which tanh rounds to
// 1. The relative error in float is below 4e-7.
HWY_INLINE Vec Tanh(Vec sum) {
  const Vec a = Within(9, sum);
  const Vec square = hn::Mul(a, a);
  const auto quartic = [&](float c1, float c2, float c3, float c4) HWY_ATTR {
    const Vec high = hn::MulAdd(hn::MulAdd(All(c4), square, All(c3)), square, All(c2));
    return hn::MulAdd(hn::MulAdd(high, square, All(c1)), square, All(1));
  };
  const Vec p = quartic(0.133839804F, 0.0034989962F, 2.06612647e-5F, 1.3419825e-8F);
  const Vec q = quartic(0.467173019F, 0.0258902068F, 0.000329103858F, 7.8047306e-7F);
  return KeepNaN(sum, Within(1, hn::Div(hn::Mul(a, p), q)));
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
