#include "linear/convex/smooth_regression.h"

#include <algorithm>
#include <cmath>

namespace lamella::linear {
namespace {

// Shortens a step of Newton's method on a deviance so that it cannot overshoot. Over a distance d,
// a deviance's curvature grows by a factor of at most exp(d).
double Damped(double step) { return std::copysign(std::log1p(std::abs(step)), step); }

double BoundedLogMean(double score) { return std::clamp(score, -kMaxLogMean, kMaxLogMean); }

}  // namespace

LossDerivatives SmoothRegression::At(double c, double y, double f) const {
  // The linear part of the Huber loss gets this share of the curvature that iteratively reweighted
  // least squares gives it. That keeps the Hessian invertible, and hardly slows Newton's method.
  constexpr double kShare = 0.01;
  auto [value, derivative, curvature] = loss.At(y, f);
  if (!loss.power && curvature == 0) curvature = kShare * derivative / (f - y);
  return {c * value, c * derivative, c * curvature};
}

double SmoothRegression::Primal(double c, double y, double f) const {
  return c * loss.At(y, f).value;
}

double SmoothRegression::Dual(double c, double y, double a) const {
  if (!loss.power) return y * a - a * a / (2 * c);
  const double slope = -a / c;  // the loss's derivative at the best g
  if (y == 0) return slope > 0 ? c * slope * (1 - std::log(slope)) / (2 - *loss.power) : 0;
  constexpr int kMostSteps = 200;  // enough to cross the whole range of g
  double g = std::log(y);
  for (int steps = 1;; ++steps) {
    const LossDerivatives at = loss.At(y, g);
    const double step = Damped((slope - at.derivative) / at.curvature);
    if (step * (slope - at.derivative) <= 1e-12 * (at.value + at.curvature) ||
        steps == kMostSteps) {
      return c * at.value + a * g;
    }
    g = BoundedLogMean(g + step);
  }
}

// The optimal a is -c loss'(y, g), at the score g that it leads to. For a deviance, one damped step
// of Newton's method towards that g gives an a between the present one and the optimum.
double SmoothRegression::Step(double c, double y, double f, double q, double a) const {
  if (!loss.power) {
    return std::clamp((y - f + q * a) / (q + 1 / c), -c * loss.delta, c * loss.delta);
  }
  const LossDerivatives at = At(c, y, BoundedLogMean(f));
  return a + Damped(-q * (a + at.derivative) / (1 + q * at.curvature)) / q;
}

}  // namespace lamella::linear
