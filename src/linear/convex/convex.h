#pragma once

// The problem of logistic regression and the linear SVM, and its two solvers.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "base/parallel/fit_monitor.h"
#include "linear/convex/design.h"
#include "linear/convex/loss.h"
#include "linear/predictor.h"

namespace lamella::linear {

// Minimise |w|^2 / 2, or the sum of |w|, plus the rows' losses: for each unit of a target on its
// own, or with Softmax for all of them together.
struct Convex {
  [[nodiscard]] std::size_t classes() const { return examples.outputs[target].classes(); }
  [[nodiscard]] double CostOf(std::size_t row) const { return cost * examples.Weight(row); }
  [[nodiscard]] float TargetOf(std::size_t row) const { return examples.TargetsOf(row)[target]; }

  // The mean of cost |x|^2 over a sample of the rows. The passes of dual ascent grow with its root.
  [[nodiscard]] double MeanLoad() const {
    const std::size_t count = std::min<std::size_t>(design.rows(), 256);
    double load = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t row = i * design.rows() / count;
      load += CostOf(row) * SquaredLength(design[row]);
    }
    return load / static_cast<double>(count);
  }

  const Design& design;
  const Examples& examples;
  std::size_t target;
  std::variant<Hinge, Logistic, Softmax> loss;
  bool l1;
  double cost;
  double bias;          // the value of a constant input, or 0 for none
  bool free_intercept;  // whether the penalty leaves out the weight of that input
  double tolerance;     // of the duality gap, as a share of the objective
  std::int64_t epochs;
  std::uint64_t seed;
};

// With a free intercept b, a dual point bounds the optimum only if its coefficients sum to zero.
// The solvers charge for a sum r as b r + |r|, which bounds the objective at every intercept within
// 1 of b.
inline double ChargeForIntercept(double b, double r) { return b * r + std::abs(r); }

// Of some units. Any halt of the monitor counts as an interruption.
struct Outcome {
  StopReason stop;
  int epochs;
  double primal;  // summed over the units
  double gap;     // the widest
};

// Each solver writes the best weights that it finds into `head`. If the objective overflows, it
// stops, and that is its outcome's `primal`.
std::vector<Outcome> SolveByAscent(const Convex& problem, Head& head, ThreadPool& pool,
                                   FitMonitor& monitor);
std::vector<Outcome> SolveByNewton(const Convex& problem, Head& head, ThreadPool& pool,
                                   FitMonitor& monitor);

// Whether Newton's method can solve it, and would be the faster.
bool SuitsNewton(const Convex& problem);

}  // namespace lamella::linear
