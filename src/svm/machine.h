#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "svm/kernel/kernel.h"
#include "svm/kernel/vectors.h"
#include "svm/probability.h"

namespace lamella::svm {

enum class Formulation { kCSvc, kNuSvc, kOneClass, kEpsilonSvr, kNuSvr };

constexpr bool IsClassification(Formulation formulation) {
  return formulation <= Formulation::kNuSvc;
}
constexpr bool IsRegression(Formulation formulation) {
  return formulation >= Formulation::kEpsilonSvr;
}

// A machine for k classes has k (k - 1) / 2 boundaries, so k has a limit.
inline constexpr std::size_t kMostClasses = 1000;

// The decision function terms(x) - rho.
struct Boundary {
  Terms terms;
  double rho = 0;
};

// Calls visit(index, a, b) for each pair of classes: (0, 1), (0, 2), ..., (1, 2), ...
template <class Visit>
void ForEachPair(std::size_t classes, const Visit& visit) {
  std::size_t index = 0;
  for (std::uint32_t a = 0; a < classes; ++a) {
    for (std::uint32_t b = a + 1; b < classes; ++b) visit(index++, a, b);
  }
}

constexpr std::size_t PairsOf(std::size_t classes) { return classes * (classes - 1) / 2; }

// A trained SVM, but for the support vectors themselves. Those are stored once, class by class,
// and the terms of each boundary name them in ascending order.
struct Machine {
  Formulation formulation = Formulation::kCSvc;
  Kernel kernel;
  // Of each class. Regression and the one-class SVM have one count, and one boundary.
  std::vector<std::size_t> support_counts;
  // For each pair of classes. A decision above zero is a vote for the first of the two.
  std::vector<Boundary> boundaries;
  std::vector<Sigmoid> sigmoids;  // for each pair, or none

  [[nodiscard]] std::size_t classes() const { return support_counts.size(); }

  // Each of these takes one decision for each boundary.

  // The class with the most votes; the first in a tie.
  [[nodiscard]] std::size_t Vote(std::span<const double> decisions) const;

  // A number for each class, which is greatest for the one that Vote names. With two classes it is
  // the decision; with more, the votes, plus less than a third for their conviction.
  [[nodiscard]] std::vector<double> Scores(std::span<const double> decisions) const;

  // Requires sigmoids.
  [[nodiscard]] std::vector<double> Probabilities(std::span<const double> decisions) const;
};

}  // namespace lamella::svm
