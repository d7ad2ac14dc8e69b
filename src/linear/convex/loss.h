#pragma once

// The losses of the convex learners, with their duals. A row has a cost c, a wanted value y, a sum
// f = w . x and a dual coefficient a. At the optimum, the sum of a x is the penalty's gradient.

#include <algorithm>
#include <cmath>
#include <limits>

namespace lamella::linear {

// Moves a value towards zero, and no further.
inline double Shrunk(double value, double by) { return value - std::clamp(value, -by, by); }

// A row's loss, and its first two derivatives by f.
struct Local {
  double value;
  double slope;
  double curvature;
};

// c max(0, 1 - y f) for a class and c max(0, |y - f| - epsilon) for a quantity, or with the square.
struct Hinge {
  bool squared;
  bool classes;
  double epsilon;

  // The penalty under which the solver's passes gain most, over the mean of c |x|^2. It is a little
  // below the most that the loss curves, which is 2 with the square.
  static constexpr double kStrength = 1.5;

  [[nodiscard]] bool Smooth() const { return squared; }

  // Below zero, the loss is flat.
  [[nodiscard]] double Excess(double y, double f) const {
    return classes ? 1 - y * f : std::abs(y - f) - epsilon;
  }

  [[nodiscard]] double Primal(double c, double y, double f) const {
    const double excess = std::max(Excess(y, f), 0.0);
    return c * excess * (squared ? excess : 1);
  }

  // With the square.
  [[nodiscard]] Local At(double c, double y, double f) const {
    const double excess = std::max(Excess(y, f), 0.0);
    return {c * excess * excess, std::copysign(2 * c * excess, f - y), excess > 0 ? 2 * c : 0};
  }

  [[nodiscard]] double Dual(double c, double y, double a) const {
    return y * a - epsilon * std::abs(a) - (squared ? a * a / (4 * c) : 0);
  }

  // The best a, given that f rises by q for each unit that a does.
  [[nodiscard]] double Step(double c, double y, double f, double q, double a) const {
    const double free = Shrunk(y - f + q * a, epsilon) / (squared ? q + 1 / (2 * c) : q);
    const double bound = squared ? std::numeric_limits<double>::infinity() : c;
    return std::clamp(free, classes && y > 0 ? 0 : -bound, classes && y < 0 ? 0 : bound);
  }

  // Whether a would stay as it is, even if f were a little off.
  [[nodiscard]] bool Rests(double c, double y, double f, double a) const {
    constexpr double kReach = 0.1;
    if (a == 0) return Excess(y, f) < -kReach;
    return !squared && std::abs(a) == c && a * (y - f) > 0 && Excess(y, f) > kReach;
  }
};

// c ln(1 + exp(-y f)). Its a is c y p, for a chance p.
struct Logistic {
  static constexpr double kCurvature = 0.25;  // at most, over c
  static constexpr double kStrength = kCurvature / 2;

  static bool Smooth() { return true; }

  static Local At(double c, double y, double f) {
    const double odds = std::exp(-std::abs(f));  // of the less likely class
    const double likelier = 1 / (1 + odds);
    return {c * (std::max(-y * f, 0.0) - std::log(likelier)),
            -c * y * (y * f > 0 ? odds : 1) * likelier, c * odds * likelier * likelier};
  }

  static double Primal(double c, double y, double f) { return At(c, y, f).value; }

  static double Dual(double c, double y, double a) {
    const double p = y * a / c;
    return p > 0 && p < 1 ? -c * (p * std::log(p) + (1 - p) * std::log(1 - p)) : 0;
  }

  // Part of the way to the chance of an error, as far as the curvature on the way is sure to allow.
  static double Step(double c, double y, double f, double q, double a) {
    const double p = y * a / c;
    const double aim = 1 / (1 + std::exp(y * f));
    const double middle = std::clamp(0.5, std::min(p, aim), std::max(p, aim));
    return a + c * y * (aim - p) / (1 + c * q * middle * (1 - middle));
  }

  static bool Rests(double /*c*/, double /*y*/, double /*f*/, double /*a*/) { return false; }
};

// c (ln(sum(exp(f))) - f[y]): the cross-entropy of a softmax over all the classes. It couples their
// units, so its row operations are those of SoftmaxUnits.
struct Softmax {
  static bool Smooth() { return true; }
};

}  // namespace lamella::linear
