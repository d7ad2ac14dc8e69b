#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "svm/kernel/kernel_matrix.h"
#include "svm/solver/active_set.h"

namespace lamella::svm {

// Computes gradients from the variables' values, and knows how far to trust them. Kernel values are
// floats until it is told otherwise. Sums are always doubles.
class Gradients {
 public:
  using Chosen = std::span<const std::uint32_t>;  // variables, in ascending order

  // Keeps references to all three.
  Gradients(KernelMatrix& matrix, std::span<const Variable> variables, Crew& crew);

  [[nodiscard]] bool in_double() const { return in_double_; }

  // The next checkpoint starts from nothing.
  void UseDoubles() { in_double_ = stale_ = true; }

  // The gradients of all variables, in one product from the last checkpoint or from zero.
  ActiveSet Checkpoint();

  // Those of just some, from the last checkpoint.
  ActiveSet Review(Chosen chosen);

  // Those of just some, from zero, at a cost that follows their number.
  ActiveSet Afresh(Chosen chosen, bool in_double);

  // A cautious estimate of the error in the last checkpoint's gradients.
  [[nodiscard]] double error() const;

  // The worst error of a few of them, which it works out again in double.
  [[nodiscard]] double SampledError();

  // Whether no checkpoint could be more precise than the last.
  [[nodiscard]] bool at_their_best() const { return in_double_ && from_zero_; }

  // The value of some terms at some rows.
  Aligned<double> Evaluate(const Terms& terms, RowList rows);
  Aligned<double> EvaluateAfresh(const Terms& terms, RowList rows);

  // At most `count` variables, evenly spread.
  [[nodiscard]] std::vector<std::uint32_t> Sample(std::size_t count) const;

 private:
  [[nodiscard]] Terms Coefficients() const;
  [[nodiscard]] Terms Changes() const;
  [[nodiscard]] ActiveSet SetOf(Chosen chosen, std::span<const double> sums) const;

  KernelMatrix& matrix_;
  std::span<const Variable> variables_;
  Crew& crew_;
  bool in_double_;
  bool stale_ = true;
  std::vector<std::uint32_t> rows_;  // of the variables, each once

  // At the last checkpoint:
  std::vector<double> values_;
  std::vector<double> sums_;  // Kb at each variable's row
  double length_ = 0;         // of all the terms that went into those sums
  bool from_zero_ = false;    // whether those were just the coefficients
};

}  // namespace lamella::svm
