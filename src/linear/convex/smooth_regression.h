#pragma once

// The Huber loss and the Tweedie deviances for the convex solvers, with the interface and the
// symbols of linear/loss.h. The absolute loss is a Hinge.

#include "learner/regression_loss.h"

namespace lamella::linear {

struct SmoothRegression {
  RegressionLoss loss;

  // The curvature is 1 for a small error, and near 1 for a mean near 1.
  static constexpr double kStrength = 0.75;

  static bool Smooth() { return true; }

  // The curvature is never zero, even where the Huber loss is linear.
  [[nodiscard]] LossDerivatives At(double c, double y, double f) const;
  [[nodiscard]] double Primal(double c, double y, double f) const;
  // Returns the least value of c loss(y, g) + a g over all scores g.
  [[nodiscard]] double Dual(double c, double y, double a) const;
  [[nodiscard]] double Step(double c, double y, double f, double q, double a) const;

  static bool CanShrink(double /*c*/, double /*y*/, double /*f*/, double /*a*/) { return false; }
};

}  // namespace lamella::linear
