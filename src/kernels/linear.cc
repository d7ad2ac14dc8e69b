#include "kernels/linear.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <array>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

using Wide = TagOf<double>;
constexpr std::size_t kWide = kLanesOf<double>;

template <bool kSoftThreshold, class D>
HWY_INLINE hn::Vec<D> Weight(D d, const double* from, double threshold) {
  const auto weight = hn::LoadU(d, from);
  if constexpr (!kSoftThreshold) return weight;
  return hn::Sub(weight, hn::Min(hn::Max(weight, hn::Set(d, -threshold)), hn::Set(d, threshold)));
}

HWY_INLINE VecOf<double> Widened(const float* from) {
  return hn::PromoteTo(Wide(), hn::LoadU(hn::Rebind<float, Wide>(), from));
}

// Adds values[i] times the weights of feature index_of(i) to the scores, for i in [first, end).
// Four accumulators take turns, which hides the latency of an addition.
template <std::size_t kUnits, bool kSoftThreshold, class IndexOf>
HWY_INLINE void Gather(const float* values, std::size_t first, std::size_t end, IndexOf index_of,
                       const double* weights, double threshold, double* scores) {
  const hn::CappedTag<double, kUnits> d;
  for (std::size_t unit = 0; unit < kUnits; unit += hn::MaxLanes(d)) {
    const auto with = [&](std::size_t i, auto sum) HWY_ATTR {
      return hn::MulAdd(hn::Set(d, values[i]),
                        Weight<kSoftThreshold>(d, weights + index_of(i) * kUnits + unit, threshold),
                        sum);
    };
    auto a = hn::LoadU(d, scores + unit);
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
    hn::StoreU(hn::Add(hn::Add(a, b), hn::Add(c, e)), d, scores + unit);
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
      hn::StoreU(hn::MulAdd(hn::Set(d, values[i]), factor, hn::LoadU(d, at)), d, at);
    }
  }
}

template <std::size_t kUnits, bool kSoftThreshold>
void Dot(const Row& x, const double* weights, double threshold, double* scores) {
  std::fill_n(scores, kUnits, 0);
  std::size_t done = 0;
  if (kUnits == 1 && x.dense.size() >= kWide) {  // one unit: vectorise over the features
    auto sum = hn::Zero(Wide());
    for (; done + kWide <= x.dense.size(); done += kWide) {
      sum = hn::MulAdd(Widened(&x.dense[done]),
                       Weight<kSoftThreshold>(Wide(), weights + done, threshold), sum);
    }
    *scores = hn::GetLane(hn::SumOfLanes(Wide(), sum));
  }
  if (done < x.dense.size()) {
    Gather<kUnits, kSoftThreshold>(
        x.dense.data(), done, x.dense.size(), [](std::size_t i) { return i; }, weights, threshold,
        scores);
  }
  Gather<kUnits, kSoftThreshold>(
      x.values, 0, x.indices.size(),
      [at = x.indices.data()](std::size_t i) -> std::size_t { return at[i]; },
      weights + x.dense.size() * kUnits, threshold, scores);
}

template <std::size_t kUnits>
void Add(const Row& x, const double* factors, double* weights) {
  std::size_t done = 0;
  for (; kUnits == 1 && done + kWide <= x.dense.size(); done += kWide) {
    const auto old = hn::LoadU(Wide(), weights + done);
    hn::StoreU(hn::MulAdd(Widened(&x.dense[done]), hn::Set(Wide(), *factors), old), Wide(),
               weights + done);
  }
  Scatter<kUnits>(
      x.dense.data(), done, x.dense.size(), [](std::size_t i) { return i; }, factors, weights);
  Scatter<kUnits>(
      x.values, 0, x.indices.size(),
      [at = x.indices.data()](std::size_t i) -> std::size_t { return at[i]; }, factors,
      weights + x.dense.size() * kUnits);
}

// A feature's value, and the offset of its weights.
struct Term {
  double value;
  std::size_t offset;
};

// Calls visit(terms) for the features of a row, four at a time, so that a loop over the units loads
// and stores its accumulator once for every four features. The remainder come singly.
template <class Visit>
HWY_INLINE void ForEachFour(const Row& x, std::size_t units, const Visit& visit) {
  const auto over = [&](std::size_t count, const auto& term) HWY_ATTR {
    std::size_t i = 0;
    for (; i + 4 <= count; i += 4) {
      visit(std::array{term(i), term(i + 1), term(i + 2), term(i + 3)});
    }
    for (; i < count; ++i) visit(std::array{term(i)});
  };
  over(x.dense.size(), [&](std::size_t i) { return Term{x.dense[i], i * units}; });
  over(x.indices.size(), [&](std::size_t i) {
    return Term{x.values[i], (x.dense.size() + x.indices[i]) * units};
  });
}

template <bool kSoftThreshold>
void WideDot(const Row& x, const double* weights, double threshold, std::span<double> scores) {
  std::ranges::fill(scores, 0);
  ForEachFour(x, scores.size(), [=](const auto terms) HWY_ATTR {
    for (std::size_t unit = 0; unit < scores.size(); unit += kWide) {
      auto sum = hn::LoadU(Wide(), &scores[unit]);
      for (const auto& [value, offset] : terms) {
        sum = hn::MulAdd(hn::Set(Wide(), value),
                         Weight<kSoftThreshold>(Wide(), weights + offset + unit, threshold), sum);
      }
      hn::StoreU(sum, Wide(), &scores[unit]);
    }
  });
}

void WideAdd(const Row& x, std::span<const double> factors, double* weights) {
  ForEachFour(x, factors.size(), [=](const auto terms) HWY_ATTR {
    for (std::size_t unit = 0; unit < factors.size(); unit += kWide) {
      const auto factor = hn::LoadU(Wide(), &factors[unit]);
      for (const auto& [value, offset] : terms) {
        double* const at = weights + offset + unit;
        hn::StoreU(hn::MulAdd(hn::Set(Wide(), value), factor, hn::LoadU(Wide(), at)), Wide(), at);
      }
    }
  });
}

double WideExp(std::span<double> values, double shift) {
  auto total = hn::Zero(Wide());
  for (std::size_t unit = 0; unit < values.size(); unit += kWide) {
    const auto power =
        hn::Exp(Wide(), hn::Sub(hn::LoadU(Wide(), &values[unit]), hn::Set(Wide(), shift)));
    hn::StoreU(power, Wide(), &values[unit]);
    total = hn::Add(total, power);
  }
  return hn::GetLane(hn::SumOfLanes(Wide(), total));
}

}  // namespace

WideRowOps WideOpsFor(bool soft_threshold) {
  return {soft_threshold ? WideDot<true> : WideDot<false>, WideAdd, WideExp};
}

template <std::size_t kUnits>
RowOps<kUnits> OpsFor(bool soft_threshold) {
  return {soft_threshold ? Dot<kUnits, true> : Dot<kUnits, false>, Add<kUnits>};
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

template <std::size_t kUnits>
RowOps<kUnits> RowOps<kUnits>::ForThisCpu(bool soft_threshold) {
  return LAMELLA_DISPATCH(OpsFor<kUnits>)(soft_threshold);
}

WideRowOps WideRowOps::ForThisCpu(bool soft_threshold) {
  return LAMELLA_DISPATCH(WideOpsFor)(soft_threshold);
}

template struct RowOps<1>;
template struct RowOps<kUnitsInLine>;

}  // namespace lamella::kernels
#endif
