#pragma once

// An SvmModel is a trained SVM, like LIBSVM's svm_model. A classifier has one DecisionBoundary for
// each pair of classes (one-vs-one), and combines their decision values into votes, scores or
// probabilities. The Lower functions build the same computations for an export.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/program.h"
#include "svm/kernel/kernel.h"
#include "svm/kernel/row_source.h"
#include "svm/platt_scaling.h"

namespace lamella::svm {

// The values are those of LIBSVM's -s option.
enum class Formulation { kCSvc, kNuSvc, kOneClass, kEpsilonSvr, kNuSvr };

constexpr bool IsClassification(Formulation formulation) {
  return formulation <= Formulation::kNuSvc;
}
constexpr bool IsRegression(Formulation formulation) {
  return formulation >= Formulation::kEpsilonSvr;
}

// A model of k classes has k (k - 1) / 2 boundaries, so k is limited.
inline constexpr std::size_t kMaxClasses = 1000;

// The decision function f(x) = terms(x) - rho.
struct DecisionBoundary {
  KernelExpansion terms;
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

// Returns the probabilities of k classes that agree best with wins[i * k + j], the probability of
// class i given that the class is i or j. This is the second method of Wu, Lin and Weng (2004).
std::vector<double> PairwiseCoupling(std::span<const double> wins, std::size_t classes);

// The support vectors are not part of this struct. They are stored once, class by class, and each
// boundary's terms refer to them in ascending order.
struct SvmModel {
  Formulation formulation = Formulation::kCSvc;
  Kernel kernel;
  // The number of support vectors in each class. Regression and the one-class SVM have one count
  // and one boundary.
  std::vector<std::size_t> support_counts;
  // One for each pair of classes, in the order of ForEachPair. A positive decision value is a vote
  // for the first class of the pair.
  std::vector<DecisionBoundary> boundaries;
  std::vector<PlattSigmoid> sigmoids;  // one for each boundary, or none without probabilities

  [[nodiscard]] std::size_t classes() const { return support_counts.size(); }

  // Each function below takes one row's decision values, with one value for each boundary.

  // Returns the class with the most votes. A tie goes to the first class.
  [[nodiscard]] std::size_t Vote(std::span<const double> decisions) const;

  // Returns a score for each class, which is highest for the class that Vote returns. With two
  // classes it is the signed decision value. With more, it is the class's votes plus a confidence
  // between -1/3 and 1/3, as in scikit-learn's one-vs-rest decision_function.
  [[nodiscard]] std::vector<double> Scores(std::span<const double> decisions) const;
  [[nodiscard]] ops::Value LowerScores(ops::Value decisions) const;

  // Returns the probability of each class. Requires `sigmoids`.
  [[nodiscard]] std::vector<double> Probabilities(std::span<const double> decisions) const;
  [[nodiscard]] ops::Value LowerProbabilities(ops::Value decisions) const;
};

}  // namespace lamella::svm
