#pragma once

// Solver minimises the SVM's dual problem (variable.h) by decomposition. Each round selects a
// working set of a few hundred variables, solves for them by SMO on their block of the kernel
// matrix, and updates the gradients of the active set from the variables that moved.
//
// Those running gradients accumulate rounding error and omit the variables that shrinking removed,
// so they only steer. Convergence is declared only after gradient reconstruction, which recomputes
// every gradient from the coefficients. Kernel values are floats while their error is too small to
// matter, and doubles from then on.

#include <array>
#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "kernels/svm/smo.h"
#include "lamella/learner/fit_report.h"
#include "svm/solver/gradients.h"

namespace lamella::svm {

// Improves `values` on a working set where SMO converges slowly, moving only the variables that are
// not at a bound. problem.gradient is the gradient at `start`. It stops when the free gradients of
// each group are within `gap` of one another, or after about `budget` multiplications.
void RefineByConjugateGradient(const kernels::BoxQp<double>& problem, std::span<const double> start,
                               double gap, double budget, std::span<double> values);

// The outcome of Solver::Solve. The solution itself is in the variables.
struct Solution {
  StopReason stop;  // kConverged, kStalled, kStepLimit or kInterrupted
  // The number of SMO iterations, and the final maximal violation of the KKT conditions.
  std::size_t steps;
  double gap;
  std::optional<double> objective;    // unknown if interrupted at the very start
  std::array<double, 2> multipliers;  // the Lagrange multiplier of each group's sum
  double min_up;                      // ActiveSet::Bounds::min_up of the first group
};

class Solver {
 public:
  struct Options {
    bool shrinking = true;
    std::function<void(double gap)> on_round = [](double) {};
    std::optional<std::size_t> max_steps;
    bool cold = true;  // whether the variables start far from the optimum
  };

  // The variables must be feasible. They are improved in place, and stay feasible.
  Solver(KernelMatrix& matrix, std::span<Variable> variables, Workers& workers, Options options);

  // Solves until the gap is within `tolerance`, and may be called again with a smaller one unless
  // it was interrupted. An interruption restores the reconstructed point with the best primal
  // objective, since the dual path passes through poor models. Throws Error if the kernel
  // overflows.
  Solution Solve(double tolerance);

  // Returns the value of `terms` at each row, in the precision of the gradients.
  Aligned<double> Evaluate(const KernelExpansion& terms, RowList rows) {
    return gradients_.Evaluate(terms, rows);
  }

 private:
  StopReason Converge(double tolerance);
  std::optional<StopReason> CheckRounding(double tolerance);
  void SolveSubsamples(double tolerance);
  bool Descend(double goal);
  bool Round(double goal);
  template <class T>
  std::vector<double> SolveBlock(std::span<const std::uint32_t> chosen, double gap);
  void Apply(std::vector<std::uint32_t> chosen, std::span<const double> values);
  void KeepFree(std::span<const std::uint32_t> chosen);

  void Reconstruct();
  void SwitchToDouble();
  void Activate(ActiveSet set);
  [[nodiscard]] Solution Current(StopReason stop) const;

  KernelMatrix& matrix_;
  std::span<Variable> variables_;
  Workers& workers_;
  Options options_;
  std::size_t block_size_;
  std::size_t max_steps_;
  bool zigzags_ = false;  // whether SMO used up its steps in the last round

  Gradients gradients_;
  ActiveSet active_;
  std::tuple<Aligned<float>, Aligned<double>> blocks_;
  std::optional<double> objective_;
  double gap_ = 0;
  double squares_ = 0;  // the sum of the squared coefficients
  std::size_t steps_ = 0;

  // The best values that reconstructions have shown at this precision, and how many in a row have
  // not improved on them.
  struct Record {
    double objective = std::numeric_limits<double>::infinity();
    double gap = std::numeric_limits<double>::infinity();
    int idle = 0;
  } record_;

  // The point to return if the solver is interrupted.
  struct Fallback {
    double primal;
    Solution solution;
    std::vector<double> values;
  };
  std::optional<Fallback> fallback_;
};

}  // namespace lamella::svm
