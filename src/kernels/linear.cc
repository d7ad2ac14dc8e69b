#include "kernels/linear.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include <algorithm>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

using Wide = TagOf<double>;
constexpr std::size_t kWide = kLanesOf<double>;

template <bool kShrinks, class D>
HWY_INLINE hn::Vec<D> Weight(D d, const double* from, double by) {
  const auto weight = hn::Load(d, from);
  if constexpr (!kShrinks) return weight;
  return hn::Sub(weight, hn::Min(hn::Max(weight, hn::Set(d, -by)), hn::Set(d, by)));
}

HWY_INLINE VecOf<double> Widened(const float* from) {
  return hn::PromoteTo(Wide(), hn::LoadU(hn::Rebind<float, Wide>(), from));
}

// Adds values[i] * the weights of input index_of(i), for i from `first` up to `end`. Four sums take
// turns, so that none waits for the last addition.
template <std::size_t kUnits, bool kShrinks, class IndexOf>
HWY_INLINE void Gather(const float* values, std::size_t first, std::size_t end, IndexOf index_of,
                       const double* weights, double by, double* sums) {
  const hn::CappedTag<double, kUnits> d;
  for (std::size_t unit = 0; unit < kUnits; unit += hn::MaxLanes(d)) {
    const auto with = [&](std::size_t i, auto sum) HWY_ATTR {
      return hn::MulAdd(hn::Set(d, values[i]),
                        Weight<kShrinks>(d, weights + index_of(i) * kUnits + unit, by), sum);
    };
    auto a = hn::LoadU(d, sums + unit);
    auto b = hn::Zero(d);
    auto c = b;
    auto e = b;
    std::size_t i = first;
    for (; i + 4 <= end; i += 4) {
      a = with(i, a);
      b = with(i + 1, b);
      c = with(i + 2, c);
      e = with(i + 3, e);
    }
    for (; i < end; ++i) a = with(i, a);
    hn::StoreU(hn::Add(hn::Add(a, b), hn::Add(c, e)), d, sums + unit);
  }
}

template <std::size_t kUnits, class IndexOf>
HWY_INLINE void Scatter(const float* values, std::size_t first, std::size_t end, IndexOf index_of,
                        const double* factors, double* weights) {
  const hn::CappedTag<double, kUnits> d;
  for (std::size_t unit = 0; unit < kUnits; unit += hn::MaxLanes(d)) {
    const auto factor = hn::LoadU(d, factors + unit);
    for (std::size_t i = first; i < end; ++i) {
      double* const at = weights + index_of(i) * kUnits + unit;
      hn::Store(hn::MulAdd(hn::Set(d, values[i]), factor, hn::Load(d, at)), d, at);
    }
  }
}

template <std::size_t kUnits, bool kShrinks>
void Dot(const Row& x, const double* weights, double by, double* sums) {
  std::fill_n(sums, kUnits, 0);
  std::size_t done = 0;
  if (kUnits == 1 && x.dense.size() >= kWide) {  // a single unit fills its vectors with inputs
    auto sum = hn::Zero(Wide());
    for (; done + kWide <= x.dense.size(); done += kWide) {
      sum = hn::MulAdd(Widened(&x.dense[done]), Weight<kShrinks>(Wide(), weights + done, by), sum);
    }
    *sums = hn::GetLane(hn::SumOfLanes(Wide(), sum));
  }
  if (done < x.dense.size()) {
    Gather<kUnits, kShrinks>(
        x.dense.data(), done, x.dense.size(), [](std::size_t i) { return i; }, weights, by, sums);
  }
  Gather<kUnits, kShrinks>(
      x.values, 0, x.indices.size(),
      [at = x.indices.data()](std::size_t i) -> std::size_t { return at[i]; },
      weights + x.dense.size() * kUnits, by, sums);
}

template <std::size_t kUnits>
void Add(const Row& x, const double* factors, double* weights) {
  std::size_t done = 0;
  for (; kUnits == 1 && done + kWide <= x.dense.size(); done += kWide) {
    Store(hn::MulAdd(Widened(&x.dense[done]), hn::Set(Wide(), *factors), Load(weights + done)),
          weights + done);
  }
  Scatter<kUnits>(
      x.dense.data(), done, x.dense.size(), [](std::size_t i) { return i; }, factors, weights);
  Scatter<kUnits>(
      x.values, 0, x.indices.size(),
      [at = x.indices.data()](std::size_t i) -> std::size_t { return at[i]; }, factors,
      weights + x.dense.size() * kUnits);
}

}  // namespace

template <std::size_t kUnits>
RowOps<kUnits> OpsFor(bool shrinks) {
  return {shrinks ? Dot<kUnits, true> : Dot<kUnits, false>, Add<kUnits>};
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

template <std::size_t kUnits>
RowOps<kUnits> RowOps<kUnits>::ForThisCpu(bool shrinks) {
  return LAMELLA_DISPATCH(OpsFor<kUnits>)(shrinks);
}

template struct RowOps<1>;
template struct RowOps<kUnitsInLine>;

}  // namespace lamella::kernels
#endif
