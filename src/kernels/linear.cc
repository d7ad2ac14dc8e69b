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

template <bool kShrinks, class D>
HWY_INLINE hn::Vec<D> Weight(D d, const double* from, double by) {
  const auto weight = hn::LoadU(d, from);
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
      hn::StoreU(hn::MulAdd(hn::Set(d, values[i]), factor, hn::LoadU(d, at)), d, at);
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

// An input of a row, and where its weights start.
struct Term {
  double value;
  std::size_t offset;
};

// Calls visit(terms) for the inputs of a row, four at a time, so that a loop over the units loads
// and stores its own operand once for every four inputs. The last few inputs come singly.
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

template <bool kShrinks>
void WideDot(const Row& x, const double* weights, double by, std::span<double> sums) {
  std::ranges::fill(sums, 0);
  ForEachFour(x, sums.size(), [=](const auto terms) HWY_ATTR {
    for (std::size_t unit = 0; unit < sums.size(); unit += kWide) {
      auto sum = hn::LoadU(Wide(), &sums[unit]);
      for (const auto& [value, offset] : terms) {
        sum = hn::MulAdd(hn::Set(Wide(), value),
                         Weight<kShrinks>(Wide(), weights + offset + unit, by), sum);
      }
      hn::StoreU(sum, Wide(), &sums[unit]);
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

WideRowOps WideOpsFor(bool shrinks) {
  return {shrinks ? WideDot<true> : WideDot<false>, WideAdd, WideExp};
}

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

WideRowOps WideRowOps::ForThisCpu(bool shrinks) { return LAMELLA_DISPATCH(WideOpsFor)(shrinks); }

template struct RowOps<1>;
template struct RowOps<kUnitsInLine>;

}  // namespace lamella::kernels
#endif
