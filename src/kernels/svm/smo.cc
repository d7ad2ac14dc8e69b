#include "kernels/svm/smo.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/svm/smo.cc"
#include <hwy/foreach_target.h>  // before any other Highway header

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels::HWY_NAMESPACE {
namespace {

// Finds an argmax with plain SIMD maxima, by replacing the last ten bits of each value with its
// position. Among values that agree in the other bits, any may win.
template <class T>
class ArgMax {
 public:
  explicit HWY_INLINE ArgMax(std::size_t first)
      : positions_(hn::Iota(Bits(), first)),
        best_(hn::Set(TagOf<T>(), std::numeric_limits<T>::lowest())) {}

  // The values must be finite.
  HWY_INLINE void Next(VecOf<T> values) {
    const auto marked = hn::OrAnd(positions_, hn::BitCast(Bits(), values), hn::Set(Bits(), ~kMask));
    best_ = hn::Max(best_, hn::BitCast(TagOf<T>(), marked));
    positions_ = hn::Add(positions_, hn::Set(Bits(), kLanesOf<T>));
  }

  [[nodiscard]] HWY_INLINE T Value() const {
    return hn::GetLane(hn::MaxOfLanes(TagOf<T>(), best_));
  }
  static std::size_t PositionOf(T value) { return std::bit_cast<Word>(value) & kMask; }

 private:
  using Bits = hn::RebindToUnsigned<TagOf<T>>;
  using Word = hn::TFromD<Bits>;
  static constexpr Word kMask = kMaxSmoVariables - 1;

  hn::Vec<Bits> positions_;
  VecOf<T> best_;
};

template <class T>
class SmoSolver {
 public:
  SmoSolver(const BoxQp<T>& problem, std::span<double> values)
      : problem_(problem), values_(values), groups_(problem.split < values.size() ? 2 : 1) {
    const std::size_t size = values.size();
    const std::size_t padded = RoundUp(size, kLanesOf<T>);
    std::fill(&gradient_[0] + size, &gradient_[0] + padded, 0);
    std::fill(&diagonal_[0] + size, &diagonal_[0] + padded, 0);
    for (std::size_t g = 0; g < groups_; ++g) {
      const std::size_t begin = g == 0 ? 0 : problem.split;
      const std::size_t end = g == 0 ? problem.split : size;
      Group& group = group_[g];
      group.begin = begin / kLanesOf<T> * kLanesOf<T>;
      group.end = RoundUp(end, kLanesOf<T>);
      std::fill_n(group.up_bias, padded, kExcluded);
      std::fill_n(group.low_bias, padded, kExcluded);
      // Only differences of gradients matter, and floats are most precise near zero.
      double least = std::numeric_limits<double>::infinity();
      for (std::size_t t = begin; t < end; ++t) {
        if (UpdateStatus(t, group)) least = std::min(least, problem.gradient[t]);
      }
      if (std::isinf(least)) least = 0;
      for (std::size_t t = begin; t < end; ++t) {
        gradient_[t] = static_cast<T>(problem.gradient[t] - least);
        diagonal_[t] = Row(t)[t];
      }
    }
  }

  std::size_t Run(double gap, std::size_t max_steps) {
    UpdateGradient(0, 0, 0);
    std::size_t steps = 0;
    for (; steps < max_steps; ++steps) {
      Pair pair = SelectPair(0);
      if (groups_ == 2) {
        const Pair other = SelectPair(1);
        const T widest = std::max(pair.gap, other.gap);
        if (other.gain >= pair.gain) pair = other;
        pair.gap = widest;
      }
      if (!(pair.gap > gap) || !Step(pair)) break;
    }
    return steps;
  }

 private:
  static constexpr T kHuge = std::numeric_limits<T>::max() / 4;
  static constexpr T kExcluded = -kHuge;
  static constexpr T kTau = 1e-12;  // LIBSVM's TAU: replaces a curvature <= 0

  struct Group {
    // Added to a gradient to mask it: 0 if the variable is in the group and can increase (LIBSVM's
    // I_up) or decrease (I_low), and otherwise kExcluded.
    alignas(64) T up_bias[kMaxSmoVariables];
    alignas(64) T low_bias[kMaxSmoVariables];
    std::size_t begin;  // whole vectors that cover the group
    std::size_t end;
    std::size_t up_index;  // the variable in I_up with the smallest gradient
  };

  struct Pair {
    std::size_t group;
    std::size_t low_index;
    T gain;
    T gap;
  };

  [[nodiscard]] const T* Row(std::size_t t) const { return problem_.matrix + t * problem_.stride; }

  // Records in which directions variable t can move, and returns whether it can increase.
  bool UpdateStatus(std::size_t t, Group& group) const {
    group.up_bias[t] = values_[t] < problem_.upper[t] ? 0 : kExcluded;
    group.low_bias[t] = values_[t] > problem_.lower[t] ? 0 : kExcluded;
    return group.up_bias[t] == 0;
  }

  // Finds the best partner for a group's up_index. A step lowers the objective by slope^2 / (2
  // curvature).
  [[nodiscard]] HWY_INLINE Pair SelectPair(std::size_t g) const {
    const TagOf<T> d;
    const Group& group = group_[g];
    const std::size_t i = group.up_index;
    if (group.begin == group.end || group.up_bias[i] != 0) return {g, 0, -1, 0};
    const T* row = Row(i);
    const auto least = hn::Set(d, gradient_[i]);
    const auto own = hn::Set(d, diagonal_[i]);
    auto gap = hn::Zero(d);
    ArgMax<T> best(group.begin);
    for (std::size_t t = group.begin; t < group.end; t += kLanesOf<T>) {
      const auto slope = hn::Max(
          hn::Sub(hn::Add(Load(gradient_ + t), Load(group.low_bias + t)), least), hn::Zero(d));
      const auto curvature =
          hn::NegMulAdd(hn::Set(d, 2), Load(row + t), hn::Add(own, Load(diagonal_ + t)));
      const auto gain = hn::Div(hn::Mul(slope, slope), hn::Max(curvature, hn::Set(d, kTau)));
      gap = hn::Max(gap, slope);
      best.Next(hn::Min(gain, hn::Set(d, kHuge)));
    }
    const T gain = best.Value();
    return {g, ArgMax<T>::PositionOf(gain), gain, hn::GetLane(hn::MaxOfLanes(d, gap))};
  }

  HWY_INLINE bool Step(const Pair& pair) {
    Group& group = group_[pair.group];
    const std::size_t i = group.up_index;
    const std::size_t j = pair.low_index;
    const double slope = double{gradient_[j]} - gradient_[i];
    if (group.low_bias[j] != 0 || !(slope > 0)) return false;
    const double curvature = double{diagonal_[i]} + diagonal_[j] - 2 * double{Row(i)[j]};
    const double headroom = problem_.upper[i] - values_[i];
    const double legroom = values_[j] - problem_.lower[j];
    const double step = std::min({slope / (curvature > 0 ? curvature : kTau), headroom, legroom});
    const double raised =
        step == headroom ? problem_.upper[i] : std::min(values_[i] + step, problem_.upper[i]);
    const double lowered =
        step == legroom ? problem_.lower[j] : std::max(values_[j] - step, problem_.lower[j]);
    if (raised == values_[i] && lowered == values_[j]) return false;
    values_[i] = raised;
    values_[j] = lowered;
    UpdateStatus(i, group);
    UpdateStatus(j, group);
    UpdateGradient(i, j, static_cast<T>(step));
    return true;
  }

  // Updates the gradient after i increased and j decreased by `step`, and finds each group's next
  // up_index.
  HWY_INLINE void UpdateGradient(std::size_t i, std::size_t j, T step) {
    const auto factor = hn::Set(TagOf<T>(), step);
    const T* rose = Row(i);
    const T* fell = Row(j);
    for (std::size_t g = 0, t = 0; g < groups_; ++g) {
      Group& group = group_[g];
      const std::size_t end = group.end;
      ArgMax<T> best(group.begin);
      // The two groups may share a vector, which must be updated only once.
      if (t > group.begin) {
        best.Next(hn::Sub(Load(group.up_bias + group.begin), Load(gradient_ + group.begin)));
      }
      for (; t < end; t += kLanesOf<T>) {
        const auto moved =
            hn::MulAdd(factor, hn::Sub(Load(rose + t), Load(fell + t)), Load(gradient_ + t));
        Store(moved, gradient_ + t);
        best.Next(hn::Sub(Load(group.up_bias + t), moved));
      }
      group.up_index = ArgMax<T>::PositionOf(best.Value());
    }
  }

  alignas(64) T gradient_[kMaxSmoVariables];
  alignas(64) T diagonal_[kMaxSmoVariables];
  std::array<Group, 2> group_;
  const BoxQp<T> problem_;
  const std::span<double> values_;
  const std::size_t groups_;
};

}  // namespace

template <class T>
std::size_t Smo(const BoxQp<T>& problem, double gap, std::size_t max_steps,
                std::span<double> values) {
  return SmoSolver<T>(problem, values).Run(gap, max_steps);
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

template <class T>
std::size_t Smo(const BoxQp<T>& problem, double gap, std::size_t max_steps,
                std::span<double> values) {
  return LAMELLA_DISPATCH(Smo<T>)(problem, gap, max_steps, values);
}

template std::size_t Smo(const BoxQp<float>&, double, std::size_t, std::span<double>);
template std::size_t Smo(const BoxQp<double>&, double, std::size_t, std::span<double>);

}  // namespace lamella::kernels
#endif
