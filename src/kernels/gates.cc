#include "kernels/gates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gates.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/simd/tanh-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec Gate(Vec a) {
  const Vec half = All(0.5F);
  return hn::MulAdd(half, Tanh(hn::Mul(half, a)), half);
}

}  // namespace

void OpenGates(ConstView state, ConstView recalled, View gates, View next) {
  const std::size_t part = PanelsIn(state.cols) * gates.stride;
  const std::size_t recalled_part = PanelsIn(state.cols) * recalled.stride;
  for (std::size_t col = 0; col < state.cols; col += kPanel) {
    const float* const old = &state(0, col);
    const float* const back = &recalled(0, col);
    float* const own = &gates(0, col);
    float* const out = &next(0, col);
    for (std::size_t i = 0; i < state.rows * kPanel; i += kLanes) {
      const Vec r = Gate(hn::Add(Load(own + part + i), Load(back + i)));
      const Vec z = Gate(hn::Add(Load(own + 2 * part + i), Load(back + recalled_part + i)));
      const Vec m = Load(back + 2 * recalled_part + i);
      const Vec n = Tanh(hn::MulAdd(r, m, Load(own + i)));
      Store(n, own + i);
      Store(r, own + part + i);
      Store(z, own + 2 * part + i);
      Store(m, own + 3 * part + i);
      Store(hn::MulAdd(z, hn::Sub(Load(old + i), n), n), out + i);
    }
  }
}

void BackThroughGates(ConstView state, View gates, View errors) {
  const std::size_t part = PanelsIn(state.cols) * gates.stride;
  for (std::size_t col = 0; col < state.cols; col += kPanel) {
    const float* const old = &state(0, col);
    float* const own = &gates(0, col);
    float* const error = &errors(0, col);
    for (std::size_t i = 0; i < state.rows * kPanel; i += kLanes) {
      const Vec n = Load(own + i);
      const Vec r = Load(own + part + i);
      const Vec z = Load(own + 2 * part + i);
      const Vec m = Load(own + 3 * part + i);
      const Vec kept = hn::Mul(Load(error + i), z);
      const Vec renewed = hn::Sub(Load(error + i), kept);
      const Vec delta = hn::Mul(renewed, hn::NegMulAdd(n, n, All(1)));
      Store(delta, own + i);
      Store(hn::Mul(hn::Mul(delta, m), hn::NegMulAdd(r, r, r)), own + part + i);
      Store(hn::Mul(hn::Mul(renewed, z), hn::Sub(Load(old + i), n)), own + 2 * part + i);
      Store(hn::Mul(delta, r), own + 3 * part + i);
      Store(kept, error + i);
    }
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void OpenGates(ConstView state, ConstView recalled, View gates, View next) {
  LAMELLA_DISPATCH(OpenGates)(state, recalled, gates, next);
}

void BackThroughGates(ConstView state, View gates, View errors) {
  LAMELLA_DISPATCH(BackThroughGates)(state, gates, errors);
}

}  // namespace lamella::kernels
#endif
