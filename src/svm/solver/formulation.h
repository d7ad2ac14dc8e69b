#pragma once

// Each kind of SVM as a problem for the one solver.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "svm/machine.h"
#include "svm/solver/solver.h"

namespace lamella::svm {

struct Recipe {
  Formulation formulation = Formulation::kCSvc;
  double cost = 1;
  double nu = 0.5;
  double epsilon = 0.1;
  bool squared_hinge = false;
  double tolerance = 1e-3;
  bool shrinking = true;
  // In nu-SVC and the one-class SVM the decision values may all be far below 1, and LIBSVM's
  // tolerance then says little. This holds the gap to their scale. It also puts the one-class
  // threshold just outside the rows on the margin, which would otherwise fall on either side.
  bool scales_tolerance = false;
  std::optional<std::size_t> most_steps;
};

struct Sample {
  std::uint32_t row;
  double target;  // +1 or -1 for classes, with all of one sign together
  double weight;  // above zero
};

// How one boundary came about, in the terms of LIBSVM's dual problems.
struct Run {
  StopReason stop = StopReason::kConverged;
  std::size_t steps = 0;
  double gap = 0;
  std::optional<double> objective = 0;
  double rho = 0;
  // The value that another formulation would need for the same answer: nu for C-SVC and
  // epsilon-SVR, C for nu-SVC, and epsilon for nu-SVR. C-SVC has none if its weights differ.
  std::optional<double> counterpart;
  std::size_t support = 0;
  std::size_t bounded = 0;
  // nu-SVC finds none if nu is too small for the overlap of the classes, and the one-class SVM if
  // the rows surround the kernel's origin.
  bool has_margin = true;
};

struct Solved {
  Boundary boundary;  // in terms of the training rows
  Run run;
  Aligned<double> decisions;  // of the rows that were asked about; none if it was halted
};

// The last two optima of the same problem, at lower costs. At first both are that of no cost.
struct Start {
  struct Optimum {
    double cost = 0;
    std::vector<double> values;  // of its variables, or none for zeros
  };

  Optimum before;
  Optimum last;
};

// If a class has no samples, the boundary is a constant for the other. It sets out from `start`,
// unless that is null, and leaves its own optimum there.
Solved SolveBoundary(KernelMatrix& matrix, std::span<const Sample> samples, const Recipe& recipe,
                     RowList asked, Start* start, Crew& crew,
                     const std::function<void(double gap)>& on_round);

// One that always decides for the class with more weight.
Boundary ConstantBoundary(std::span<const Sample> samples);

}  // namespace lamella::svm
