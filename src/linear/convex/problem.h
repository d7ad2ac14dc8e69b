#pragma once

// ConvexProblem is the training problem of logistic regression and the linear SVM, as in LIBLINEAR.
// Two solvers take it, dual coordinate ascent and Newton's method, and both stop on the duality
// gap.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "base/parallel/fit_monitor.h"
#include "linear/convex/smooth_regression.h"
#include "linear/design_matrix.h"
#include "linear/loss.h"
#include "linear/predictor.h"

namespace lamella::linear {

// The options that the solvers read.
struct ConvexOptions {
  bool penalises_bias;  // whether the constant feature's weight is regularised too
  bool l1 = false;
  double cost = 1;          // the inverse regularisation strength C
  double bias = 1;          // the value of a constant feature, or 0 for none
  double tolerance = 1e-3;  // on the duality gap, relative to the objective
  std::int64_t epochs = 10'000;
};

// Minimise |w|^2 / 2, or with `l1` the sum of |w|, plus the sum of the rows' losses times their
// costs. Each unit of the target is a separate problem, except under Softmax. Each weight must
// have the sign that Examples::monotone gives its feature, and there is then only one unit.
struct ConvexProblem : ConvexOptions {
  [[nodiscard]] OutputSpec output() const { return examples.outputs[target]; }
  [[nodiscard]] double CostOf(std::size_t row) const { return cost * examples.Weight(row); }
  [[nodiscard]] float TargetOf(std::size_t row) const { return examples.TargetsOf(row)[target]; }

  // Returns the mean of cost |x|^2 over a sample of the rows. The number of epochs that dual ascent
  // needs grows with its square root.
  [[nodiscard]] double MeanCurvature() const {
    const std::vector<std::uint32_t> sample = examples.inputs.SampleOfRows(256);
    double total = 0;
    for (const std::size_t row : sample) total += CostOf(row) * SquaredNorm(design[row]);
    return total / static_cast<double>(sample.size());
  }

  // Reports a solver's relative duality gap, and returns whether the solver should stop.
  [[nodiscard]] bool ShouldStop(double gap) const {
    monitor.ReportGap(gap, std::log(gap) / std::log(tolerance));
    return monitor.ShouldStop();
  }

  const DesignMatrix& design;
  const Examples& examples;
  std::size_t target;
  std::variant<Hinge, Logistic, Softmax, SmoothRegression> loss;
  std::uint64_t seed;
  ThreadPool& pool;
  FitMonitor& monitor;
  // Whether the weight of the constant feature is unpenalised.
  bool free_intercept = bias != 0 && !penalises_bias;
};

// With an unpenalised intercept b, a dual point bounds the optimum only if its coefficients sum to
// zero. If they sum to r, subtracting b r + |r| from the dual objective gives a bound that holds
// for every intercept within 1 of b.
inline double InterceptCorrection(double b, double r) { return b * r + std::abs(r); }

// The outcome for one group of units. Any stop by the monitor is reported as kInterrupted.
struct SolveResult {
  StopReason stop;
  int epochs;
  double primal;  // summed over the units
  double gap;     // the largest relative duality gap among the units
};

// Each solver writes the best weights that it finds into `head`, which must have its full size. If
// the objective overflows, the solver stops and reports a `primal` that is not finite.
std::vector<SolveResult> SolveByDualAscent(const ConvexProblem& problem, Head& head);
std::vector<SolveResult> SolveByNewton(const ConvexProblem& problem, Head& head);

// Returns whether Newton's method applies to the problem and is expected to be the faster.
bool SuitsNewton(const ConvexProblem& problem);

}  // namespace lamella::linear
