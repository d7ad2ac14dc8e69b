#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "lamella/learner/fit_report.h"
#include "svm/solver/gradients.h"

namespace lamella::svm {

struct Solution {
  StopReason stop;  // kConverged, kStalled, kStepLimit, or kInterrupted if the crew was halted
  std::size_t steps;
  double gap;
  std::optional<double> objective;  // unknown if it was halted at the very start
  std::array<double, 2> levels;     // of each group
  double ceiling;                   // the least gradient that can rise, in the first group
};

// Solves the problem of variable.h by rounds. Each picks a few hundred variables, solves for them
// on their own block of the kernel matrix, and then updates the gradients of the active set from
// just the variables that moved.
//
// Those running gradients gather rounding errors and leave out the variables that were shrunk
// away, so they only steer. Convergence is judged at checkpoints, where every gradient is computed
// again from the coefficients. Kernel values are floats for as long as their error is too small to
// matter, and doubles from then on.
class Solver {
 public:
  struct Options {
    bool shrinking = true;
    std::function<void(double gap)> on_round = [](double) {};
    std::optional<std::size_t> most_steps;
    bool cold = true;  // whether the variables start far from the optimum
  };

  // The variables must be feasible. They are improved in place, and stay feasible.
  Solver(KernelMatrix& matrix, std::span<Variable> variables, Crew& crew, Options options);

  // It may be called again with a smaller tolerance, unless it was halted. Then the variables go
  // back to the checkpoint with the best primal objective, since the dual's path to the optimum
  // leads through poor models. Throws Error if the kernel overflows.
  Solution Solve(double tolerance);

  // The value of some terms at some rows, as precise as the gradients are.
  Aligned<double> Evaluate(const Terms& terms, RowList rows) {
    return gradients_.Evaluate(terms, rows);
  }

 private:
  StopReason Converge(double tolerance);
  std::optional<StopReason> JudgeRounding(double tolerance);
  void Sketch(double tolerance);
  bool Descend(double goal);
  bool Round(double goal);
  template <class T>
  void SolveBlock(std::span<const std::uint32_t> chosen, double gap, std::span<double> values);
  void Apply(std::vector<std::uint32_t> chosen, std::span<const double> values);
  void KeepFree(std::span<const std::uint32_t> chosen);

  void Checkpoint();
  void SwitchToDouble();
  void Activate(ActiveSet set);
  [[nodiscard]] Solution Current(StopReason stop) const;

  KernelMatrix& matrix_;
  std::span<Variable> variables_;
  Crew& crew_;
  Options options_;
  std::size_t block_size_;
  std::size_t most_steps_;
  bool zigzags_ = false;  // whether SMO used up its steps in the last round

  Gradients gradients_;
  ActiveSet active_;
  std::tuple<Aligned<float>, Aligned<double>> blocks_;
  std::optional<double> objective_;
  double gap_ = 0;
  double squares_ = 0;  // of the coefficients
  std::size_t steps_ = 0;

  // The best that checkpoints have shown at this precision, and how many have come since.
  struct Record {
    double objective = std::numeric_limits<double>::infinity();
    double gap = std::numeric_limits<double>::infinity();
    int idle = 0;
  } record_;

  // The checkpoint to fall back on.
  struct Fallback {
    double primal;
    Solution solution;
    std::vector<double> values;
  };
  std::optional<Fallback> fallback_;
};

}  // namespace lamella::svm
