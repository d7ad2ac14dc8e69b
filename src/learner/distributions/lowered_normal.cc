#include "learner/distributions/lowered_normal.h"

#include <numbers>
#include <utility>
#include <vector>

namespace lamella {

using ops::Value;

// The IR has no error function, so this is the Chebyshev fit of Numerical Recipes to erfc, whose
// relative error is under 1.2e-7.
Value LowerNormalCdf(Value z) {
  const Value x = Abs(z) / std::numbers::sqrt2;
  const Value t = 1.0 / (x * 0.5 + 1.0);
  Value series = t * 0.17087277;
  for (const double coefficient : {-0.82215223, 1.48851587, -1.13520398, 0.27886807, -0.18628806,
                                   0.09678418, 0.37409196, 1.00002368}) {
    series = (series + coefficient) * t;
  }
  const Value tail = Exp(series - x * x - 1.26551223) * t * 0.5;
  const Value negative = Less(z, 0.0);
  return Select(negative, tail, 1.0 - tail);
}

Value LowerNormalQuantile(Value level) {
  const Value bracket = Gather(level, {-1, -1}) + std::vector{-9.0, 9.0};
  return LowerBisection(bracket, [&](Value z) { return Less(LowerNormalCdf(z), level); });
}

Value LowerBisection(Value bracket, const std::function<Value(Value)>& is_below) {
  constexpr std::size_t kBisections = 40;
  const Value found = Loop(bracket, kBisections, [&](Value now) {
    const Value middle = Sum(now) * 0.5;
    const Value below = is_below(middle);
    const Value moves = ops::Concat({below, 1.0 - below});
    return std::pair{Select(moves, middle, now), Equal(middle, middle)};
  });
  return Sum(found) * 0.5;
}

}  // namespace lamella
