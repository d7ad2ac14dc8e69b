#include "learner/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

#include "base/append.h"

namespace lamella {
namespace {

using Vector = std::vector<double>;

double Dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double LargestMagnitude(const Vector& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

struct Point {
  Point(const SmoothFunction& function, Vector at)
      : x(std::move(at)), gradient(x.size()), value(function(x, gradient)) {}

  Vector x;
  Vector gradient;
  double value;
};

// An estimate of the inverse Hessian, from the last steps s and their changes y in the gradient.
class InverseHessian {
 public:
  [[nodiscard]] bool empty() const { return pairs_.empty(); }

  // A step without positive curvature would make the estimate indefinite, so it is passed over.
  void Update(const Point& from, const Point& to) {
    constexpr std::size_t kMemory = 20;
    Pair pair{to.x, to.gradient};
    AddMultiple(pair.s, from.x, -1);
    AddMultiple(pair.y, from.gradient, -1);
    pair.curvature = Dot(pair.s, pair.y);
    if (!(pair.curvature > 1e-10 * std::sqrt(Dot(pair.s, pair.s) * Dot(pair.y, pair.y)))) return;
    if (pairs_.size() == kMemory) pairs_.pop_front();
    pairs_.push_back(std::move(pair));
  }

  // Returns -H gradient, by the two-loop recursion.
  [[nodiscard]] Vector Direction(Vector gradient) const {
    Vector factors(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      factors[i] = Dot(pairs_[i].s, gradient) / pairs_[i].curvature;
      AddMultiple(gradient, pairs_[i].y, -factors[i]);
    }
    Vector direction;
    AddMultiple(direction, gradient,
                empty() ? -1 : -pairs_.back().curvature / Dot(pairs_.back().y, pairs_.back().y));
    for (std::size_t i = 0; const auto& [s, y, curvature] : pairs_) {
      AddMultiple(direction, s, -factors[i++] - Dot(y, direction) / curvature);
    }
    return direction;
  }

 private:
  struct Pair {
    Vector s;
    Vector y;
    double curvature = 0;  // s . y
  };

  std::deque<Pair> pairs_;
};

// Looks for a step that meets the weak Wolfe conditions, by expanding and then bisecting. Failing
// that, it returns the longest step found with a sufficient decrease, if there was one.
std::optional<Point> SearchLine(const SmoothFunction& function, const Point& start,
                                const Vector& direction, double step, double longest) {
  constexpr int kMostTrials = 20;
  constexpr double kDecrease = 1e-4;
  constexpr double kCurvature = 0.9;
  const double slope = Dot(start.gradient, direction);
  std::optional<Point> best;
  double too_short = 0;
  std::optional<double> too_long;
  for (int trial = 0; trial < kMostTrials; ++trial) {
    Vector x = start.x;
    AddMultiple(x, direction, step);
    Point point(function, std::move(x));
    if (point.value <= start.value + kDecrease * step * slope) {
      best = std::move(point);
      if (step >= longest || Dot(best->gradient, direction) >= kCurvature * slope) break;
      too_short = step;
    } else {
      too_long = step;
    }
    step = too_long ? (too_short + *too_long) / 2 : std::min(4 * step, longest);
  }
  return best;
}

}  // namespace

StopReason MinimiseByLbfgs(const SmoothFunction& function, const LbfgsLimits& limits, Vector& x,
                           std::size_t& steps) {
  constexpr int kSmallGains = 3;
  constexpr double kFlat = 1e-12;  // a smaller gradient may be only rounding error
  Point point(function, x);
  InverseHessian hessian;
  int small_gains = 0;
  for (std::size_t step = 0; step < limits.max_steps; ++step) {
    if (LargestMagnitude(point.gradient) <= kFlat) return StopReason::kConverged;
    const Vector direction = hessian.Direction(point.gradient);
    const double longest = limits.max_move / LargestMagnitude(direction);
    const double first = hessian.empty() ? longest / 2 : std::min(1.0, longest);
    std::optional<Point> next = SearchLine(function, point, direction, first, longest);
    if (!next) {
      const double promised = -std::min(1.0, longest) * Dot(point.gradient, direction);
      return promised <= limits.tolerance ? StopReason::kConverged : StopReason::kStalled;
    }
    small_gains = point.value - next->value < limits.tolerance ? small_gains + 1 : 0;
    hessian.Update(point, *next);
    point = std::move(*next);
    x = point.x;
    ++steps;
    if (small_gains == kSmallGains) return StopReason::kConverged;
  }
  return StopReason::kStepLimit;
}

}  // namespace lamella
