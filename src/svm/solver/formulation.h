#pragma once

// SolveBoundary trains one binary classifier, regressor or one-class SVM. It poses each of LIBSVM's
// five formulations as the one quadratic program of variable.h, runs the Solver, and turns the
// solution into a decision function.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "svm/model.h"
#include "svm/solver/solver.h"

namespace lamella::svm {

// The parameters of training, as in LIBSVM's svm_parameter. `cost` is C.
struct SolverParams {
  Formulation formulation = Formulation::kCSvc;
  double cost = 1;
  double nu = 0.5;
  double epsilon = 0.1;
  bool squared_hinge = false;
  double tolerance = 1e-3;
  bool shrinking = true;
  // In nu-SVC and the one-class SVM, all decision values may be far below 1, so that LIBSVM's
  // absolute tolerance means little. This flag makes the tolerance relative to their scale. It also
  // puts the one-class threshold just outside the rows on the margin, which would otherwise fall on
  // either side.
  bool scales_tolerance = false;
  std::optional<std::size_t> max_steps;
};

// One training row of a problem.
struct Sample {
  std::uint32_t row;
  double target;  // a regression target, or +1 or -1; samples of one sign must be adjacent
  double weight;  // above zero
};

// The outcome of solving one problem, in the terms of LIBSVM's dual problems. `steps` counts SMO
// iterations, and `gap` is the final KKT violation.
struct SolveStats {
  StopReason stop = StopReason::kConverged;
  std::size_t steps = 0;
  double gap = 0;
  std::optional<double> objective = 0;
  double rho = 0;
  // The parameter with which another formulation would give the same solution: nu for C-SVC and
  // epsilon-SVR, C for nu-SVC, and epsilon for nu-SVR. There is none if class weights differ.
  std::optional<double> equivalent_parameter;
  // The numbers of support vectors and of bounded support vectors (LIBSVM's nSV and nBSV).
  std::size_t support = 0;
  std::size_t bounded = 0;
  // False if nu is too small for the overlap of the classes (nu-SVC), or if the rows surround the
  // origin of the kernel's feature space (one-class).
  bool has_margin = true;
};

// The result of SolveBoundary.
struct BoundaryFit {
  DecisionBoundary boundary;  // its terms refer to training rows
  SolveStats run;
  Aligned<double> decisions;  // of the query rows; empty if the solver was interrupted
};

// The last two optima of one problem along a path of rising C, from which the next is extrapolated
// as a warm start. Both begin as the optimum for C = 0.
struct CostPath {
  struct Optimum {
    double cost = 0;
    std::vector<double> values;  // of the problem's variables; empty means all zeros
  };

  Optimum before;
  Optimum last;
};

// Trains on `samples`, and evaluates the result at `query_rows`. If a class has no samples, the
// boundary always predicts the other class. Unless `start` is null, the solver warm-starts from it
// and records the new optimum in it.
BoundaryFit SolveBoundary(KernelMatrix& matrix, std::span<const Sample> samples,
                          const SolverParams& params, RowList query_rows, CostPath* start,
                          Workers& workers, const std::function<void(double gap)>& on_round);

// Returns a boundary that always predicts the class with more total weight.
DecisionBoundary ConstantBoundary(std::span<const Sample> samples);

}  // namespace lamella::svm
