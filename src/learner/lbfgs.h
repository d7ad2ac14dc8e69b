#pragma once

// L-BFGS minimises a smooth function of a few parameters, given its gradient.

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "lamella/learner/fit_report.h"

namespace lamella {

// Returns the value at `x`, and writes the gradient. The value may be infinite or NaN, except at
// the starting point.
using SmoothFunction = std::function<double(std::span<const double> x, std::span<double> gradient)>;

struct LbfgsLimits {
  double tolerance;  // it has converged when three steps in a row each gain less than this
  double max_move;   // the most that one step may change any parameter
  std::size_t max_steps;
};

// Moves `x` to a local minimum, and adds to `steps`. Both are up to date after every step, so if
// the function throws, `x` is the best point so far. Returns kConverged, kStepLimit or kStalled.
StopReason MinimiseByLbfgs(const SmoothFunction& function, const LbfgsLimits& limits,
                           std::vector<double>& x, std::size_t& steps);

}  // namespace lamella
