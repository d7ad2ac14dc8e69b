#include "kernels/dense.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dense.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include <hwy/contrib/math/math-inl.h>

#include <type_traits>

#include "kernels/simd/gemm-inl.h"
#include "kernels/simd/tanh-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// The epilogues below store a tile's accumulators as they leave the registers.

struct AddBias {
  View y;
  const float* bias;

  [[nodiscard]] HWY_INLINE AddBias At(std::size_t row, std::size_t col) const {
    return {y.Rows(row, 0).Cols(col, 0), bias + col};
  }
  HWY_INLINE void Put(Vec sum, std::size_t row, std::size_t col) const {
    Store(hn::Add(sum, Load(bias + col)), &y(row, col));
  }
};

// Overwrites `out`, or with `combine`, multiplies it by the sums or adds them to it.
template <bool kMultiply>
struct StoreOrCombine {
  View out;
  bool combine;

  [[nodiscard]] HWY_INLINE StoreOrCombine At(std::size_t row, std::size_t col) const {
    return {out.Rows(row, 0).Cols(col, 0), combine};
  }
  HWY_INLINE void Put(Vec sum, std::size_t row, std::size_t col) const {
    float* const to = &out(row, col);
    Store(!combine ? sum : kMultiply ? hn::Mul(sum, Load(to)) : hn::Add(sum, Load(to)), to);
  }
};
using Multiply = StoreOrCombine<true>;
using Sum = StoreOrCombine<false>;

// An activation h(a) and its derivative h'(a).

struct ValueAndDerivative {
  Vec value;
  Vec derivative;
};

HWY_INLINE Vec Sigmoid(Vec a) {
  const Vec floor = All(-80);  // below it, exp(-a) nears the largest float
  const Vec power = hn::Exp(Tag(), hn::Neg(hn::Max(floor, a)));
  return KeepNaN(a, hn::IfThenZeroElse(hn::Lt(a, floor), hn::Div(All(1), hn::Add(All(1), power))));
}

template <Activation kActivation>
HWY_INLINE ValueAndDerivative Evaluate(Vec a) {
  if constexpr (kActivation == Activation::kRelu) {
    const auto off = hn::Le(a, All(0));  // false for NaN, which must not be hidden
    return {hn::IfThenZeroElse(off, a), hn::IfThenZeroElse(off, All(1))};
  } else if constexpr (kActivation == Activation::kSigmoid) {
    const Vec s = Sigmoid(a);
    return {s, hn::NegMulAdd(s, s, s)};
  } else if constexpr (kActivation == Activation::kTanh) {
    const Vec t = Tanh(a);
    return {t, hn::NegMulAdd(t, t, All(1))};
  } else if constexpr (kActivation == Activation::kSilu) {
    const Vec s = Sigmoid(a);
    const Vec value = hn::Mul(a, s);
    return {value, hn::MulAdd(value, hn::Sub(All(1), s), s)};
  } else if constexpr (kActivation == Activation::kThreshold) {
    return {KeepNaN(a, hn::IfThenElseZero(hn::Gt(a, All(0)), All(1))), All(0)};
  } else {
    return {a, All(1)};
  }
}

// Returns h''(a).
HWY_INLINE Vec SecondDerivativeAt(Activation h, Vec a) {
  if (h == Activation::kTanh) {
    const auto [value, derivative] = Evaluate<Activation::kTanh>(a);
    return hn::Mul(hn::Mul(All(-2), value), derivative);
  }
  if (h != Activation::kSigmoid && h != Activation::kSilu) return All(0);
  const auto [value, derivative] = Evaluate<Activation::kSigmoid>(a);
  const Vec skew = hn::NegMulAdd(All(2), value, All(1));
  return hn::Mul(derivative, h == Activation::kSilu ? hn::MulAdd(a, skew, All(2)) : skew);
}

// Gives dropout's factor for a vector of units, from a hash of their positions.
class DropoutMask {
 public:
  explicit DropoutMask(const Dropout& dropout)
      : key_(dropout.key),
        threshold_(static_cast<std::int32_t>(dropout.rate * 0x1p24F)),
        scale_(1 / (1 - dropout.rate)) {}

  [[nodiscard]] HWY_INLINE Vec At(std::uint32_t position) const {
    const hn::RebindToUnsigned<Tag> bits;
    const hn::RebindToSigned<Tag> integers;
    auto x = hn::Add(hn::Iota(bits, 0), hn::Set(bits, position));
    x = hn::Add(hn::Mul(x, hn::Set(bits, 0x9e3779b1)), hn::Set(bits, key_));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(bits, 0x85ebca6b));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<13>(x)), hn::Set(bits, 0xc2b2ae35));
    const auto draw = hn::BitCast(integers, hn::ShiftRight<8>(x));
    const auto dropped = hn::RebindMask(Tag(), hn::Lt(draw, hn::Set(integers, threshold_)));
    return hn::IfThenZeroElse(dropped, All(scale_));
  }

 private:
  std::uint32_t key_;
  std::int32_t threshold_;
  float scale_;
};

// Applies the activation to `count` consecutive floats of a panel. `derivative` may be null.
template <Activation kActivation>
HWY_INLINE void ActivateRun(float* HWY_RESTRICT y, float* HWY_RESTRICT derivative,
                            std::size_t count, const Dropout& dropout, std::uint32_t position) {
  if (derivative == nullptr) {
    if (kActivation == Activation::kLinear) return;
    for (std::size_t i = 0; i < count; i += kLanes) {
      Store(Evaluate<kActivation>(Load(y + i)).value, y + i);
    }
  } else if (dropout.rate == 0) {
    for (std::size_t i = 0; i < count; i += kLanes) {
      const ValueAndDerivative unit = Evaluate<kActivation>(Load(y + i));
      Store(unit.value, y + i);
      Store(unit.derivative, derivative + i);
    }
  } else {
    const DropoutMask mask(dropout);
    for (std::size_t i = 0; i < count; i += kLanes) {
      const ValueAndDerivative unit = Evaluate<kActivation>(Load(y + i));
      const Vec factor = mask.At(position + i);
      Store(hn::Mul(unit.value, factor), y + i);
      Store(hn::Mul(unit.derivative, factor), derivative + i);
    }
  }
}

// Applies the activation to `rows` rows of `panels` panels, from row `row` and column `first`.
template <Activation kActivation>
HWY_INLINE void ActivateBlock(const Dropout& dropout, View y, View derivative, std::size_t row,
                              std::size_t rows, std::size_t first, std::size_t panels) {
  constexpr std::size_t kPositionsInPanel = 1 << 16;  // more than the rows of any call need
  for (std::size_t col = first; col < first + panels * kPanel; col += kPanel) {
    const auto position = col / kPanel * kPositionsInPanel + (dropout.first_row + row) * kPanel;
    ActivateRun<kActivation>(&y(row, col), derivative.data ? &derivative(row, col) : nullptr,
                             rows * kPanel, dropout, static_cast<std::uint32_t>(position));
  }
}

// Calls use(constant), with the activation as a type.
template <class Use>
HWY_INLINE void WithActivation(Activation h, const Use& use) {
  using enum Activation;
  switch (h) {
    case kLinear:
      return use(std::integral_constant<Activation, kLinear>());
    case kRelu:
      return use(std::integral_constant<Activation, kRelu>());
    case kSigmoid:
      return use(std::integral_constant<Activation, kSigmoid>());
    case kTanh:
      return use(std::integral_constant<Activation, kTanh>());
    case kSilu:
      return use(std::integral_constant<Activation, kSilu>());
    case kThreshold:
      return use(std::integral_constant<Activation, kThreshold>());
  }
}

// Calls use(arithmetic).
template <class Use>
HWY_INLINE void WithPrecision(Precision precision, const Use& use) {
  if (precision == Precision::kF32) return use(F32Arithmetic());
  if (precision == Precision::kBf16 && HasBf16()) return use(NativeBf16Arithmetic());
  use(PortableBf16Arithmetic());
}

}  // namespace

void Forward(Precision precision, ConstView x, ConstView w, const float* bias, Activation h,
             const Dropout& dropout, View y, View derivative, Prefetcher& prefetcher) {
  const auto activate = [&](std::size_t row, std::size_t rows, std::size_t first,
                            std::size_t panels) HWY_ATTR {
    WithActivation(h, [&](auto constant) HWY_ATTR {
      ActivateBlock<constant()>(dropout, y, derivative, row, rows, first, panels);
    });
  };
  WithPrecision(precision, [&]<class Arithmetic>(Arithmetic) HWY_ATTR {
    Gemm<Left::kPlain, Arithmetic>(x, w, AddBias{y, bias}, prefetcher, activate);
  });
}

void Activate(Activation h, const Dropout& dropout, View y, View derivative) {
  WithActivation(h, [&](auto constant) HWY_ATTR {
    ActivateBlock<constant()>(dropout, y, derivative, 0, y.rows, 0, PanelsIn(y.cols));
  });
}

void SecondDerivative(Activation h, View preactivations) {
  for (std::size_t col = 0; col < Padded(preactivations.cols); col += kLanes) {
    for (std::size_t row = 0; row < preactivations.rows; ++row) {
      Store(SecondDerivativeAt(h, Load(&preactivations(row, col))), &preactivations(row, col));
    }
  }
}

void Backward(Precision precision, ConstView delta, ConstView w_transposed, bool multiply,
              View input_gradient) {
  Prefetcher nothing;
  WithPrecision(precision, [&]<class Arithmetic>(Arithmetic) HWY_ATTR {
    Gemm<Left::kPlain, Arithmetic>(delta, w_transposed, Multiply{input_gradient, multiply},
                                   nothing);
  });
}

void WeightGradient(Precision precision, ConstView x, ConstView delta, bool accumulate,
                    View gradient, Prefetcher& prefetcher) {
  WithPrecision(precision, [&]<class Arithmetic>(Arithmetic) HWY_ATTR {
    Gemm<Left::kTransposed, Arithmetic>(x, delta, Sum{gradient, accumulate}, prefetcher);
  });
}

void BiasGradient(ConstView delta, bool accumulate, float* gradient) {
  for (std::size_t col = 0; col < Padded(delta.cols); col += kLanes) {
    const float* column = &delta(0, col);
    Vec sum = accumulate ? Load(gradient + col) : All(0);
    for (std::size_t row = 0; row < delta.rows; ++row) {
      sum = hn::Add(sum, Load(column + row * kPanel));
    }
    Store(sum, gradient + col);
  }
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void Forward(Precision precision, ConstView x, ConstView w, const float* bias, Activation h,
             const Dropout& dropout, View y, View derivative, Prefetcher& prefetcher) {
  LAMELLA_DISPATCH(Forward)(precision, x, w, bias, h, dropout, y, derivative, prefetcher);
}

void Activate(Activation h, const Dropout& dropout, View y, View derivative) {
  LAMELLA_DISPATCH(Activate)(h, dropout, y, derivative);
}

void SecondDerivative(Activation h, View preactivations) {
  LAMELLA_DISPATCH(SecondDerivative)(h, preactivations);
}

void Backward(Precision precision, ConstView delta, ConstView w_transposed, bool multiply,
              View input_gradient) {
  LAMELLA_DISPATCH(Backward)(precision, delta, w_transposed, multiply, input_gradient);
}

void WeightGradient(Precision precision, ConstView x, ConstView delta, bool accumulate,
                    View gradient, Prefetcher& prefetcher) {
  LAMELLA_DISPATCH(WeightGradient)(precision, x, delta, accumulate, gradient, prefetcher);
}

void BiasGradient(ConstView delta, bool accumulate, float* gradient) {
  LAMELLA_DISPATCH(BiasGradient)(delta, accumulate, gradient);
}

}  // namespace lamella::kernels
#endif
