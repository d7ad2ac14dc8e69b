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

// Finds the position of the greatest of many values with a plain maximum: each value gives up its
// last ten bits to its position. Of values that agree in the other bits, any may win.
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
  static constexpr Word kMask = kMostSmoVariables - 1;

  hn::Vec<Bits> positions_;
  VecOf<T> best_;
};

template <class T>
class Descent {
 public:
  Descent(const BoxedQuadratic<T>& problem, std::span<double> values)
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
      std::fill_n(group.rise, padded, kBarred);
      std::fill_n(group.fall, padded, kBarred);
      // Only differences matter, and they are finest near zero.
      double least = std::numeric_limits<double>::infinity();
      for (std::size_t t = begin; t < end; ++t) {
        if (Note(t, group)) least = std::min(least, problem.gradient[t]);
      }
      if (std::isinf(least)) least = 0;
      for (std::size_t t = begin; t < end; ++t) {
        gradient_[t] = static_cast<T>(problem.gradient[t] - least);
        diagonal_[t] = Row(t)[t];
      }
    }
  }

  std::size_t Run(double gap, std::size_t most_steps) {
    Shift(0, 0, 0);
    std::size_t steps = 0;
    for (; steps < most_steps; ++steps) {
      Pair pair = BestPair(0);
      if (groups_ == 2) {
        const Pair other = BestPair(1);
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
  static constexpr T kBarred = -kHuge;
  static constexpr T kLeastCurvature = 1e-12;  // stands in for one that is not positive

  struct Group {
    // Zero for a variable of the group that can move that way, and otherwise kBarred.
    alignas(64) T rise[kMostSmoVariables];
    alignas(64) T fall[kMostSmoVariables];
    std::size_t begin;  // whole vectors that cover the group
    std::size_t end;
    std::size_t riser;  // the variable with the least gradient, of those that can rise
  };

  struct Pair {
    std::size_t group;
    std::size_t faller;
    T gain;
    T gap;
  };

  [[nodiscard]] const T* Row(std::size_t t) const { return problem_.matrix + t * problem_.stride; }

  // Records which ways a variable can move, and returns whether it can rise.
  bool Note(std::size_t t, Group& group) const {
    group.rise[t] = values_[t] < problem_.upper[t] ? 0 : kBarred;
    group.fall[t] = values_[t] > problem_.lower[t] ? 0 : kBarred;
    return group.rise[t] == 0;
  }

  // A step between i and j lowers the quadratic by slope^2 / (2 curvature).
  [[nodiscard]] HWY_INLINE Pair BestPair(std::size_t g) const {
    const TagOf<T> d;
    const Group& group = group_[g];
    const std::size_t i = group.riser;
    if (group.begin == group.end || group.rise[i] != 0) return {g, 0, -1, 0};
    const T* row = Row(i);
    const auto least = hn::Set(d, gradient_[i]);
    const auto own = hn::Set(d, diagonal_[i]);
    auto gap = hn::Zero(d);
    ArgMax<T> best(group.begin);
    for (std::size_t t = group.begin; t < group.end; t += kLanesOf<T>) {
      const auto slope =
          hn::Max(hn::Sub(hn::Add(Load(gradient_ + t), Load(group.fall + t)), least), hn::Zero(d));
      const auto curvature =
          hn::NegMulAdd(hn::Set(d, 2), Load(row + t), hn::Add(own, Load(diagonal_ + t)));
      const auto gain =
          hn::Div(hn::Mul(slope, slope), hn::Max(curvature, hn::Set(d, kLeastCurvature)));
      gap = hn::Max(gap, slope);
      best.Next(hn::Min(gain, hn::Set(d, kHuge)));
    }
    const T gain = best.Value();
    return {g, ArgMax<T>::PositionOf(gain), gain, hn::GetLane(hn::MaxOfLanes(d, gap))};
  }

  HWY_INLINE bool Step(const Pair& pair) {
    Group& group = group_[pair.group];
    const std::size_t i = group.riser;
    const std::size_t j = pair.faller;
    const double slope = double{gradient_[j]} - gradient_[i];
    if (group.fall[j] != 0 || !(slope > 0)) return false;
    const double curvature = double{diagonal_[i]} + diagonal_[j] - 2 * double{Row(i)[j]};
    const double headroom = problem_.upper[i] - values_[i];
    const double legroom = values_[j] - problem_.lower[j];
    const double step =
        std::min({slope / (curvature > 0 ? curvature : kLeastCurvature), headroom, legroom});
    const double raised =
        step == headroom ? problem_.upper[i] : std::min(values_[i] + step, problem_.upper[i]);
    const double lowered =
        step == legroom ? problem_.lower[j] : std::max(values_[j] - step, problem_.lower[j]);
    if (raised == values_[i] && lowered == values_[j]) return false;
    values_[i] = raised;
    values_[j] = lowered;
    Note(i, group);
    Note(j, group);
    Shift(i, j, static_cast<T>(step));
    return true;
  }

  // Brings the gradient up to date after i rose and j fell by `step`, and finds the next risers.
  HWY_INLINE void Shift(std::size_t i, std::size_t j, T step) {
    const auto factor = hn::Set(TagOf<T>(), step);
    const T* rose = Row(i);
    const T* fell = Row(j);
    for (std::size_t g = 0, t = 0; g < groups_; ++g) {
      Group& group = group_[g];
      const std::size_t end = group.end;
      ArgMax<T> best(group.begin);
      // The groups may share a vector, which moves only once.
      if (t > group.begin) {
        best.Next(hn::Sub(Load(group.rise + group.begin), Load(gradient_ + group.begin)));
      }
      for (; t < end; t += kLanesOf<T>) {
        const auto moved =
            hn::MulAdd(factor, hn::Sub(Load(rose + t), Load(fell + t)), Load(gradient_ + t));
        Store(moved, gradient_ + t);
        best.Next(hn::Sub(Load(group.rise + t), moved));
      }
      group.riser = ArgMax<T>::PositionOf(best.Value());
    }
  }

  alignas(64) T gradient_[kMostSmoVariables];
  alignas(64) T diagonal_[kMostSmoVariables];
  std::array<Group, 2> group_;
  const BoxedQuadratic<T> problem_;
  const std::span<double> values_;
  const std::size_t groups_;
};

}  // namespace

template <class T>
std::size_t Smo(const BoxedQuadratic<T>& problem, double gap, std::size_t most_steps,
                std::span<double> values) {
  return Descent<T>(problem, values).Run(gap, most_steps);
}

}  // namespace lamella::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamella::kernels {

template <class T>
std::size_t Smo(const BoxedQuadratic<T>& problem, double gap, std::size_t most_steps,
                std::span<double> values) {
  return LAMELLA_DISPATCH(Smo<T>)(problem, gap, most_steps, values);
}

template std::size_t Smo(const BoxedQuadratic<float>&, double, std::size_t, std::span<double>);
template std::size_t Smo(const BoxedQuadratic<double>&, double, std::size_t, std::span<double>);

}  // namespace lamella::kernels
#endif
