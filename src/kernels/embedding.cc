#include "kernels/embedding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/embedding.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include "kernels/simd/vector-inl.h"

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

// Calls visit(offset, value) for each entry of the table, with its value before scaling.
template <class D, class Visit>
HWY_INLINE void ForEachEntry(D d, std::size_t lane, const EmbeddingBasis& basis,
                             const EmbeddingParams<const float>& params, const Visit& visit) {
  const auto slope = hn::Load(d, params.slope + lane);
  const auto amplitude = hn::Load(d, params.amplitude + lane);
  auto cumulative = hn::Zero(d);
  for (std::size_t k = 0, at = lane; k < basis.entries; ++k, at += basis.width) {
    auto value = hn::Load(d, params.offsets + at);
    if (k < basis.x.size()) {
      cumulative = hn::Add(cumulative, hn::Load(d, params.increments + at));
      value = hn::MulAdd(slope, hn::Set(d, basis.x[k]), hn::Add(value, cumulative));
      value = hn::MulAdd(amplitude, hn::LoadU(d, basis.waves + at), value);
    }
    visit(at, value);
  }
}

}  // namespace

void EmbeddingForward(const float* table, std::size_t width,
                      std::span<const EmbeddingIndex> indices, View out, std::size_t col) {
  ForEachVector(width, [&](auto d, std::size_t lane) HWY_ATTR {
    float* to = &out(0, col + lane);
    for (const auto [entry, fraction] : indices) {
      const auto from = hn::Load(d, table + entry * width + lane);
      const auto next = hn::Load(d, table + (entry + 1) * width + lane);
      hn::Store(hn::MulAdd(hn::Set(d, fraction), hn::Sub(next, from), from), d, to);
      to += kPanel;
    }
  });
}

void EmbeddingBackward(ConstView deltas, std::size_t col, std::size_t width,
                       std::span<const EmbeddingIndex> indices, float* gradient) {
  ForEachVector(width, [&](auto d, std::size_t lane) HWY_ATTR {
    const float* from = &deltas(0, col + lane);
    for (const auto [entry, fraction] : indices) {
      const auto delta = hn::Load(d, from);
      float* const to = gradient + entry * width + lane;
      hn::Store(hn::MulAdd(hn::Set(d, 1 - fraction), delta, hn::Load(d, to)), d, to);
      hn::Store(hn::MulAdd(hn::Set(d, fraction), delta, hn::Load(d, to + width)), d, to + width);
      from += kPanel;
    }
  });
}

void BuildEmbeddingTable(const EmbeddingBasis& basis, const EmbeddingParams<const float>& params,
                         float* table) {
  ForEachVector(basis.width, [&](auto d, std::size_t lane) HWY_ATTR {
    const auto scale = hn::Set(d, *params.scale);
    ForEachEntry(d, lane, basis, params, [&](std::size_t at, auto value) HWY_ATTR {
      hn::Store(hn::Mul(scale, value), d, table + at);
    });
  });
}

void EmbeddingParamsGradient(const EmbeddingBasis& basis,
                             const EmbeddingParams<const float>& params, float* table_gradient,
                             const EmbeddingParams<float>& gradient) {
  *gradient.scale = 0;
  ForEachVector(basis.width, [&](auto d, std::size_t lane) HWY_ATTR {
    const auto scale = hn::Set(d, *params.scale);
    auto scale_gradient = hn::Zero(d);
    ForEachEntry(d, lane, basis, params, [&](std::size_t at, auto value) HWY_ATTR {
      const auto delta = hn::Load(d, table_gradient + at);
      scale_gradient = hn::MulAdd(delta, value, scale_gradient);
      hn::Store(hn::Mul(scale, delta), d, gradient.offsets + at);
      hn::Store(hn::Zero(d), d, table_gradient + at);
    });
    *gradient.scale += hn::GetLane(hn::SumOfLanes(d, scale_gradient));

    auto slope_gradient = hn::Zero(d);
    auto amplitude_gradient = hn::Zero(d);
    auto suffix_sum = hn::Zero(d);
    for (std::size_t k = basis.x.size(); k-- > 0;) {
      const std::size_t at = k * basis.width + lane;
      const auto delta = hn::Load(d, gradient.offsets + at);
      slope_gradient = hn::MulAdd(delta, hn::Set(d, basis.x[k]), slope_gradient);
      amplitude_gradient = hn::MulAdd(delta, hn::LoadU(d, basis.waves + at), amplitude_gradient);
      suffix_sum = hn::Add(suffix_sum, delta);
      hn::Store(suffix_sum, d, gradient.increments + at);
    }
    hn::Store(slope_gradient, d, gradient.slope + lane);
    hn::Store(amplitude_gradient, d, gradient.amplitude + lane);
  });
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

void EmbeddingForward(const float* table, std::size_t width,
                      std::span<const EmbeddingIndex> indices, View out, std::size_t col) {
  LAMELLA_DISPATCH(EmbeddingForward)(table, width, indices, out, col);
}

void EmbeddingBackward(ConstView deltas, std::size_t col, std::size_t width,
                       std::span<const EmbeddingIndex> indices, float* gradient) {
  LAMELLA_DISPATCH(EmbeddingBackward)(deltas, col, width, indices, gradient);
}

void BuildEmbeddingTable(const EmbeddingBasis& basis, const EmbeddingParams<const float>& params,
                         float* table) {
  LAMELLA_DISPATCH(BuildEmbeddingTable)(basis, params, table);
}

void EmbeddingParamsGradient(const EmbeddingBasis& basis,
                             const EmbeddingParams<const float>& params, float* table_gradient,
                             const EmbeddingParams<float>& gradient) {
  LAMELLA_DISPATCH(EmbeddingParamsGradient)(basis, params, table_gradient, gradient);
}

}  // namespace lamella::kernels
#endif
