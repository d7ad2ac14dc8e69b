// A fast exponential of negative numbers, for Gaussian kernels. Highway compiles this file once for
// each instruction set, which is why its include guard toggles.

#if defined(LAMELLA_KERNELS_EXP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMELLA_KERNELS_EXP_INL_H
#undef LAMELLA_KERNELS_EXP_INL_H
#else
#define LAMELLA_KERNELS_EXP_INL_H
#endif

#include <array>
#include <numbers>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {

// Returns exp(rate * x) for a product in [-56, 0], as 2^n * 2^r with an integer n and |r| <= 1/2.
HWY_INLINE Vec ScaledExp(Vec x, float rate) {
  const hn::RebindToSigned<Tag> integers;
  const Vec factor = All(rate * std::numbers::log2e_v<float>);
  // Adding this constant rounds a float to an integer, and leaves n in the lowest bits.
  const Vec shifter = All(0x1.8p23F);
  const Vec shifted = hn::MulAdd(x, factor, shifter);
  const Vec r = hn::MulSub(x, factor, hn::Sub(shifted, shifter));
  Vec power = All(1.53707048e-4F);  // a least-squares fit, good to 3e-9

#pragma GCC unroll 16
  for (const float term :
       {1.33998483e-3F, 9.61837325e-3F, 5.55032904e-2F, 0.240226485F, 0.693147206F, 1.0F}) {
    power = hn::MulAdd(power, r, All(term));
  }
  return hn::BitCast(Tag(), hn::Add(hn::BitCast(integers, power),
                                    hn::ShiftLeft<23>(hn::BitCast(integers, shifted))));
}

// The double version uses a Taylor series, whose remainder after these terms is below 2e-16.
HWY_INLINE VecOf<double> ScaledExp(VecOf<double> x, double rate) {
  constexpr auto kTerms = [] {
    std::array<double, 13> terms{1};
    for (std::size_t k = 1; k < terms.size(); ++k) {
      terms[k] = terms[k - 1] * std::numbers::ln2 / static_cast<double>(k);
    }
    return terms;
  }();
  const TagOf<double> d;
  const hn::RebindToSigned<TagOf<double>> integers;
  const auto factor = hn::Set(d, rate * std::numbers::log2e);
  const auto shifter = hn::Set(d, 0x1.8p52);
  const auto shifted = hn::MulAdd(x, factor, shifter);
  const auto r = hn::MulSub(x, factor, hn::Sub(shifted, shifter));
  auto power = hn::Set(d, kTerms.back());
#pragma GCC unroll 16
  for (std::size_t k = 2; k <= kTerms.size(); ++k) {
    power = hn::MulAdd(power, r, hn::Set(d, kTerms[kTerms.size() - k]));
  }
  return hn::BitCast(
      d, hn::Add(hn::BitCast(integers, power), hn::ShiftLeft<52>(hn::BitCast(integers, shifted))));
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
