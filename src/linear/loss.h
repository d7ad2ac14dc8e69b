#pragma once

// These are the losses of logistic regression and the linear SVM, with their convex duals. In every
// function, c is a row's cost (C times its weight), y its target (+1 or -1 for a class), f its
// score w . x, and a its dual coefficient. At the optimum, sum(a x) is the gradient of the penalty.
//
// Primal and Dual return a row's terms of the two objectives, At returns the derivatives for
// Newton's method, and Step returns the next a of dual coordinate ascent.

#include <algorithm>
#include <cmath>
#include <limits>

#include "learner/regression_loss.h"

namespace lamella::linear {

// Moves a value towards zero by `by`, stopping at zero.
inline double SoftThreshold(double value, double by) { return value - std::clamp(value, -by, by); }

// Returns the nearest weight to `value` that a sign of Examples::monotone allows.
inline double WithSign(double value, int sign) { return sign * value < 0 ? 0 : value; }

// The hinge loss c max(0, 1 - y f) for classes, or the epsilon-insensitive loss c max(0, |y - f| -
// epsilon) for regression. With `squared`, the max is squared.
struct Hinge {
  bool squared;
  bool classes;
  double epsilon;

  // The L2 strength (the penalty plus a proximal term) at which dual ascent progresses fastest,
  // relative to the mean of c |x|^2. It is a little below the loss's largest second derivative,
  // which is 2 when squared.
  static constexpr double kStrength = 1.5;

  [[nodiscard]] bool Smooth() const { return squared; }

  // Returns the argument of the max. The loss is flat where it is negative.
  [[nodiscard]] double Violation(double y, double f) const {
    return classes ? 1 - y * f : std::abs(y - f) - epsilon;
  }

  [[nodiscard]] double Primal(double c, double y, double f) const {
    const double excess = std::max(Violation(y, f), 0.0);
    return c * excess * (squared ? excess : 1);
  }

  // Requires `squared`.
  [[nodiscard]] LossDerivatives At(double c, double y, double f) const {
    const double excess = std::max(Violation(y, f), 0.0);
    return {c * excess * excess, std::copysign(2 * c * excess, f - y), excess > 0 ? 2 * c : 0};
  }

  [[nodiscard]] double Dual(double c, double y, double a) const {
    return y * a - epsilon * std::abs(a) - (squared ? a * a / (4 * c) : 0);
  }

  // Returns the optimal a, given that f changes by q for each unit of change in a.
  [[nodiscard]] double Step(double c, double y, double f, double q, double a) const {
    const double free = SoftThreshold(y - f + q * a, epsilon) / (squared ? q + 1 / (2 * c) : q);
    const double bound = squared ? std::numeric_limits<double>::infinity() : c;
    return std::clamp(free, classes && y > 0 ? 0 : -bound, classes && y < 0 ? 0 : bound);
  }

  // Returns whether a would stay at its bound even if f changed a little, so the row can be
  // skipped.
  [[nodiscard]] bool CanShrink(double c, double y, double f, double a) const {
    constexpr double kMargin = 0.1;
    if (a == 0) return Violation(y, f) < -kMargin;
    return !squared && std::abs(a) == c && a * (y - f) > 0 && Violation(y, f) > kMargin;
  }
};

// The logistic loss c ln(1 + exp(-y f)). Its dual coefficient is a = c y p, for a probability p.
struct Logistic {
  static constexpr double kCurvature = 0.25;  // the largest second derivative, for c = 1
  static constexpr double kStrength = kCurvature / 2;

  static bool Smooth() { return true; }

  static LossDerivatives At(double c, double y, double f) {
    const double odds = std::exp(-std::abs(f));  // of the less likely class
    const double larger_probability = 1 / (1 + odds);
    return {c * (std::max(-y * f, 0.0) - std::log(larger_probability)),
            -c * y * (y * f > 0 ? odds : 1) * larger_probability,
            c * odds * larger_probability * larger_probability};
  }

  static double Primal(double c, double y, double f) { return At(c, y, f).value; }

  static double Dual(double c, double y, double a) {
    const double p = y * a / c;
    return p > 0 && p < 1 ? -c * (p * std::log(p) + (1 - p) * std::log(1 - p)) : 0;
  }

  // Moves p towards the probability of an error, by a step that a bound on the curvature makes
  // safe.
  static double Step(double c, double y, double f, double q, double a) {
    const double p = y * a / c;
    const double goal = 1 / (1 + std::exp(y * f));
    const double middle = std::clamp(0.5, std::min(p, goal), std::max(p, goal));
    return a + c * y * (goal - p) / (1 + c * q * middle * (1 - middle));
  }

  static bool CanShrink(double /*c*/, double /*y*/, double /*f*/, double /*a*/) { return false; }
};

// The multinomial cross-entropy c (ln(sum(exp(f))) - f[y]). It couples the units of all classes, so
// its operations are in SoftmaxGroup (convex/unit_group.h).
struct Softmax {
  static bool Smooth() { return true; }
};

}  // namespace lamella::linear
