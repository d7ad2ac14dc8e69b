#include "kernels/gates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gates.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/simd/tanh-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// The sigmoid, as (1 + tanh(a / 2)) / 2, which needs no exponential.
HWY_INLINE Vec Gate(Vec a) {
  const Vec half = All(0.5F);
  return hn::MulAdd(half, Tanh(hn::Mul(half, a)), half);
}

// The derivatives of the sigmoid and of tanh, from their values.
HWY_INLINE Vec GateDerivative(Vec value) { return hn::NegMulAdd(value, value, value); }
HWY_INLINE Vec TanhDerivative(Vec value) { return hn::NegMulAdd(value, value, All(1)); }

}  // namespace

void GruForward(ConstView hidden, ConstView recurrent, View gates, View next_hidden) {
  const std::size_t block = PanelsIn(hidden.cols) * gates.stride;
  const std::size_t recurrent_block = PanelsIn(hidden.cols) * recurrent.stride;
  for (std::size_t col = 0; col < hidden.cols; col += kPanel) {
    const float* const h = &hidden(0, col);
    const float* const hu = &recurrent(0, col);
    float* const gate = &gates(0, col);
    float* const next_h = &next_hidden(0, col);
    for (std::size_t at = 0; at < hidden.rows * kPanel; at += kLanes) {
      const Vec r = Gate(hn::Add(Load(gate + block + at), Load(hu + at)));
      const Vec z = Gate(hn::Add(Load(gate + 2 * block + at), Load(hu + recurrent_block + at)));
      const Vec m = Load(hu + 2 * recurrent_block + at);
      const Vec n = Tanh(hn::MulAdd(r, m, Load(gate + at)));
      Store(n, gate + at);
      Store(r, gate + block + at);
      Store(z, gate + 2 * block + at);
      Store(m, gate + 3 * block + at);
      Store(hn::MulAdd(z, hn::Sub(Load(h + at), n), n), next_h + at);
    }
  }
}

void GruBackward(ConstView hidden, View gates, View hidden_gradient) {
  const std::size_t block = PanelsIn(hidden.cols) * gates.stride;
  for (std::size_t col = 0; col < hidden.cols; col += kPanel) {
    const float* const h = &hidden(0, col);
    float* const gate = &gates(0, col);
    float* const dh = &hidden_gradient(0, col);
    for (std::size_t at = 0; at < hidden.rows * kPanel; at += kLanes) {
      const Vec n = Load(gate + at);
      const Vec r = Load(gate + block + at);
      const Vec z = Load(gate + 2 * block + at);
      const Vec m = Load(gate + 3 * block + at);
      const Vec kept = hn::Mul(Load(dh + at), z);
      const Vec dn = hn::Sub(Load(dh + at), kept);
      const Vec delta = hn::Mul(dn, TanhDerivative(n));
      Store(delta, gate + at);
      Store(hn::Mul(hn::Mul(delta, m), GateDerivative(r)), gate + block + at);
      Store(hn::Mul(hn::Mul(dn, z), hn::Sub(Load(h + at), n)), gate + 2 * block + at);
      Store(hn::Mul(delta, r), gate + 3 * block + at);
      Store(kept, dh + at);
    }
  }
}

// The second tanh waits for all the gates, so it has a loop of its own, whose rounds overlap.
void LstmForward(ConstView cell, View gates, View next_cell, View next_hidden) {
  const std::size_t block = PanelsIn(cell.cols) * gates.stride;
  for (std::size_t col = 0; col < cell.cols; col += kPanel) {
    const float* const c = &cell(0, col);
    float* const gate = &gates(0, col);
    float* const next_c = &next_cell(0, col);
    float* const next_h = &next_hidden(0, col);
    for (std::size_t at = 0; at < cell.rows * kPanel; at += kLanes) {
      const Vec i = Gate(Load(gate + at));
      const Vec f = Gate(Load(gate + block + at));
      const Vec g = Tanh(Load(gate + 2 * block + at));
      Store(i, gate + at);
      Store(f, gate + block + at);
      Store(g, gate + 2 * block + at);
      Store(hn::MulAdd(f, Load(c + at), hn::Mul(i, g)), next_c + at);
    }
    for (std::size_t at = 0; at < cell.rows * kPanel; at += kLanes) {
      const Vec o = Gate(Load(gate + 3 * block + at));
      const Vec tanh_c = Tanh(Load(next_c + at));
      Store(o, gate + 3 * block + at);
      Store(tanh_c, gate + 4 * block + at);
      Store(hn::Mul(o, tanh_c), next_h + at);
    }
  }
}

void LstmBackward(ConstView cell, View gates, ConstView hidden_gradient, View cell_gradient) {
  const std::size_t block = PanelsIn(cell.cols) * gates.stride;
  for (std::size_t col = 0; col < cell.cols; col += kPanel) {
    const float* const c = &cell(0, col);
    float* const gate = &gates(0, col);
    const float* const dh = &hidden_gradient(0, col);
    float* const dc = &cell_gradient(0, col);
    for (std::size_t at = 0; at < cell.rows * kPanel; at += kLanes) {
      const Vec i = Load(gate + at);
      const Vec f = Load(gate + block + at);
      const Vec g = Load(gate + 2 * block + at);
      const Vec o = Load(gate + 3 * block + at);
      const Vec tanh_c = Load(gate + 4 * block + at);
      const Vec of_h = Load(dh + at);
      const Vec of_c = hn::MulAdd(hn::Mul(of_h, o), TanhDerivative(tanh_c), Load(dc + at));
      Store(hn::Mul(hn::Mul(of_c, g), GateDerivative(i)), gate + at);
      Store(hn::Mul(hn::Mul(of_c, Load(c + at)), GateDerivative(f)), gate + block + at);
      Store(hn::Mul(hn::Mul(of_c, i), TanhDerivative(g)), gate + 2 * block + at);
      Store(hn::Mul(hn::Mul(of_h, tanh_c), GateDerivative(o)), gate + 3 * block + at);
      Store(hn::Mul(of_c, f), dc + at);
    }
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void GruForward(ConstView hidden, ConstView recurrent, View gates, View next_hidden) {
  LAMELLA_DISPATCH(GruForward)(hidden, recurrent, gates, next_hidden);
}

void GruBackward(ConstView hidden, View gates, View hidden_gradient) {
  LAMELLA_DISPATCH(GruBackward)(hidden, gates, hidden_gradient);
}

void LstmForward(ConstView cell, View gates, View next_cell, View next_hidden) {
  LAMELLA_DISPATCH(LstmForward)(cell, gates, next_cell, next_hidden);
}

void LstmBackward(ConstView cell, View gates, ConstView hidden_gradient, View cell_gradient) {
  LAMELLA_DISPATCH(LstmBackward)(cell, gates, hidden_gradient, cell_gradient);
}

}  // namespace lamella::kernels
#endif
