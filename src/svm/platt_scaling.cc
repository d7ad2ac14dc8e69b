#include "svm/platt_scaling.h"

#include <algorithm>
#include <tuple>

namespace lamella::svm {
namespace {

// The cross-entropy of a sigmoid, with its gradient and Hessian with respect to a and b.
struct CrossEntropy {
  double loss = 0;
  double grad_a = 0;
  double grad_b = 0;
  double hess_aa = 1e-12;  // so that the Hessian can be inverted
  double hess_ab = 0;
  double hess_bb = 1e-12;
};

CrossEntropy CrossEntropyOf(PlattSigmoid sigmoid, std::span<const CalibrationPoint> rows,
                            double positives, double negatives) {
  CrossEntropy entropy;
  for (const auto& [decision, positive, weight] : rows) {
    const double target = positive ? (positives + 1) / (positives + 2) : 1 / (negatives + 2);
    const double z = sigmoid.a * decision + sigmoid.b;
    const double p = sigmoid(decision);
    const double softplus = std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z)));
    entropy.loss += weight * (softplus - (1 - target) * z);
    entropy.grad_a += weight * (target - p) * decision;
    entropy.grad_b += weight * (target - p);
    entropy.hess_aa += weight * p * (1 - p) * decision * decision;
    entropy.hess_ab += weight * p * (1 - p) * decision;
    entropy.hess_bb += weight * p * (1 - p);
  }
  return entropy;
}

}  // namespace

// This is Newton's method with a backtracking line search, as in Lin, Lin and Weng (2007).
PlattSigmoid FitSigmoid(std::span<const CalibrationPoint> rows, bool must_rise) {
  constexpr int kMaxSteps = 100;
  constexpr double kFaintSlope = -1e-3;  // enough to break a tie between equal priors
  double positives = 0;
  double negatives = 0;
  for (const CalibrationPoint& row : rows) (row.positive ? positives : negatives) += row.weight;
  constexpr double kCertain = 100;
  if (positives == 0 || negatives == 0) return {0, positives == 0 ? kCertain : -kCertain};

  const PlattSigmoid prior{0, std::log((negatives + 1) / (positives + 1))};
  const double flat = 1e-8 * (positives + negatives);
  PlattSigmoid best = prior;
  CrossEntropy at = CrossEntropyOf(best, rows, positives, negatives);
  for (int step = 0; step < kMaxSteps && std::hypot(at.grad_a, at.grad_b) > flat; ++step) {
    const double determinant = at.hess_aa * at.hess_bb - at.hess_ab * at.hess_ab;
    const double step_a = (at.hess_ab * at.grad_b - at.hess_bb * at.grad_a) / determinant;
    const double step_b = (at.hess_ab * at.grad_a - at.hess_aa * at.grad_b) / determinant;
    const double slope = at.grad_a * step_a + at.grad_b * step_b;
    bool improved = false;
    for (int halvings = 0; halvings < 32 && !improved; ++halvings) {
      const double length = std::ldexp(1, -halvings);
      const PlattSigmoid trial{best.a + length * step_a, best.b + length * step_b};
      const CrossEntropy there = CrossEntropyOf(trial, rows, positives, negatives);
      improved = there.loss < at.loss + 1e-4 * length * slope;
      if (improved) std::tie(best, at) = std::tuple(trial, there);
    }
    if (!improved) break;
  }
  return must_rise && best.a >= 0 ? PlattSigmoid{kFaintSlope, prior.b} : best;
}

}  // namespace lamella::svm
