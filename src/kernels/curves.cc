#include "kernels/curves.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/curves.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// Calls use(tag, lane) for each vector of an entry.
template <class Use>
HWY_INLINE void ForEachVector(std::size_t width, const Use& use) {
  const auto with = [&](auto d) HWY_ATTR {
    for (std::size_t lane = 0; lane < width; lane += hn::MaxLanes(d)) use(d, lane);
  };
  if (width == 4) return with(hn::CappedTag<float, 4>());
  with(hn::CappedTag<float, 8>());
}

// Calls visit(entry's offset, its value before scaling).
template <class D, class Visit>
HWY_INLINE void Trace(D d, std::size_t lane, const CurveBasis& basis,
                      const Curve<const float>& curve, const Visit& visit) {
  const auto slope = hn::Load(d, curve.slope + lane);
  const auto swing = hn::Load(d, curve.swing + lane);
  auto climbed = hn::Zero(d);
  for (std::size_t k = 0, at = lane; k < basis.entries; ++k, at += basis.width) {
    auto value = hn::Load(d, curve.own + at);
    if (k < basis.x.size()) {
      climbed = hn::Add(climbed, hn::Load(d, curve.steps + at));
      value = hn::MulAdd(slope, hn::Set(d, basis.x[k]), hn::Add(value, climbed));
      value = hn::MulAdd(swing, hn::LoadU(d, basis.waves + at), value);
    }
    visit(at, value);
  }
}

}  // namespace

void LookUp(const float* table, std::size_t width, std::span<const Place> places, View out,
            std::size_t col) {
  ForEachVector(width, [&](auto d, std::size_t lane) HWY_ATTR {
    float* to = &out(0, col + lane);
    for (const auto [entry, onward] : places) {
      const auto from = hn::Load(d, table + entry * width + lane);
      const auto next = hn::Load(d, table + (entry + 1) * width + lane);
      hn::Store(hn::MulAdd(hn::Set(d, onward), hn::Sub(next, from), from), d, to);
      to += kPanel;
    }
  });
}

void Spread(ConstView deltas, std::size_t col, std::size_t width, std::span<const Place> places,
            float* gradient) {
  ForEachVector(width, [&](auto d, std::size_t lane) HWY_ATTR {
    const float* from = &deltas(0, col + lane);
    for (const auto [entry, onward] : places) {
      const auto delta = hn::Load(d, from);
      float* const to = gradient + entry * width + lane;
      hn::Store(hn::MulAdd(hn::Set(d, 1 - onward), delta, hn::Load(d, to)), d, to);
      hn::Store(hn::MulAdd(hn::Set(d, onward), delta, hn::Load(d, to + width)), d, to + width);
      from += kPanel;
    }
  });
}

void DrawCurve(const CurveBasis& basis, const Curve<const float>& curve, float* table) {
  ForEachVector(basis.width, [&](auto d, std::size_t lane) HWY_ATTR {
    const auto scale = hn::Set(d, *curve.scale);
    Trace(d, lane, basis, curve, [&](std::size_t at, auto value) HWY_ATTR {
      hn::Store(hn::Mul(scale, value), d, table + at);
    });
  });
}

void CurveGradient(const CurveBasis& basis, const Curve<const float>& curve, float* of_table,
                   const Curve<float>& gradient) {
  *gradient.scale = 0;
  ForEachVector(basis.width, [&](auto d, std::size_t lane) HWY_ATTR {
    const auto scale = hn::Set(d, *curve.scale);
    auto of_scale = hn::Zero(d);
    Trace(d, lane, basis, curve, [&](std::size_t at, auto value) HWY_ATTR {
      const auto delta = hn::Load(d, of_table + at);
      of_scale = hn::MulAdd(delta, value, of_scale);
      hn::Store(hn::Mul(scale, delta), d, gradient.own + at);
      hn::Store(hn::Zero(d), d, of_table + at);
    });
    *gradient.scale += hn::GetLane(hn::SumOfLanes(d, of_scale));

    auto of_slope = hn::Zero(d);
    auto of_swing = hn::Zero(d);
    auto beyond = hn::Zero(d);
    for (std::size_t k = basis.x.size(); k-- > 0;) {
      const std::size_t at = k * basis.width + lane;
      const auto delta = hn::Load(d, gradient.own + at);
      of_slope = hn::MulAdd(delta, hn::Set(d, basis.x[k]), of_slope);
      of_swing = hn::MulAdd(delta, hn::LoadU(d, basis.waves + at), of_swing);
      beyond = hn::Add(beyond, delta);
      hn::Store(beyond, d, gradient.steps + at);
    }
    hn::Store(of_slope, d, gradient.slope + lane);
    hn::Store(of_swing, d, gradient.swing + lane);
  });
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void LookUp(const float* table, std::size_t width, std::span<const Place> places, View out,
            std::size_t col) {
  LAMELLA_DISPATCH(LookUp)(table, width, places, out, col);
}

void Spread(ConstView deltas, std::size_t col, std::size_t width, std::span<const Place> places,
            float* gradient) {
  LAMELLA_DISPATCH(Spread)(deltas, col, width, places, gradient);
}

void DrawCurve(const CurveBasis& basis, const Curve<const float>& curve, float* table) {
  LAMELLA_DISPATCH(DrawCurve)(basis, curve, table);
}

void CurveGradient(const CurveBasis& basis, const Curve<const float>& curve, float* of_table,
                   const Curve<float>& gradient) {
  LAMELLA_DISPATCH(CurveGradient)(basis, curve, of_table, gradient);
}

}  // namespace lamella::kernels
#endif
