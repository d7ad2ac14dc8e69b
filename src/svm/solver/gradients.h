#pragma once

// Gradients recomputes the gradient of the SVM's dual objective from the variables' values, which
// LIBSVM calls gradient reconstruction, and estimates its rounding error. Kernel values are floats
// until UseDoubles() is called. Sums are always doubles.

#include <cstdint>
#include <span>
#include <vector>

#include "svm/kernel/kernel_matrix.h"
#include "svm/solver/active_set.h"

namespace lamella::svm {

class Gradients {
 public:
  using Chosen = std::span<const std::uint32_t>;  // indices of variables, in ascending order

  // Keeps references to all three.
  Gradients(KernelMatrix& matrix, std::span<const Variable> variables, Workers& workers);

  [[nodiscard]] bool in_double() const { return in_double_; }

  // Switches to double kernel values. The next Reconstruct() starts from zero.
  void UseDoubles() { in_double_ = stale_ = true; }

  // Returns all the variables with fresh gradients. It adds the changes since the last call, or
  // starts from zero if that takes fewer terms.
  ActiveSet Reconstruct();

  // Returns the chosen variables, with gradients updated from the last Reconstruct().
  ActiveSet ReconstructOnly(Chosen chosen);

  // Returns the chosen variables, with gradients computed from zero and without the cache.
  ActiveSet FromScratch(Chosen chosen, bool in_double);

  // Returns a conservative estimate of the error in the gradients of the last Reconstruct().
  [[nodiscard]] double error() const;

  // Returns the largest actual error in a sample of those gradients, by recomputing it in double.
  [[nodiscard]] double SampledError();

  // Returns whether no reconstruction could be more precise than the last.
  [[nodiscard]] bool at_full_precision() const { return in_double_ && from_zero_; }

  // Both return the value of `terms` at each row, in the current precision.
  Aligned<double> Evaluate(const KernelExpansion& terms, RowList rows);
  Aligned<double> EvaluateUncached(const KernelExpansion& terms, RowList rows);

  // Returns at most `count` evenly spaced variables.
  [[nodiscard]] std::vector<std::uint32_t> Sample(std::size_t count) const;

 private:
  [[nodiscard]] KernelExpansion Coefficients() const;
  [[nodiscard]] KernelExpansion Changes() const;
  [[nodiscard]] ActiveSet SetOf(Chosen chosen, std::span<const double> sums) const;

  KernelMatrix& matrix_;
  std::span<const Variable> variables_;
  Workers& workers_;
  bool in_double_;
  bool stale_ = true;
  std::vector<std::uint32_t> rows_;  // of the variables, each once

  // The state at the last Reconstruct():
  std::vector<double> values_;
  std::vector<double> sums_;  // (K b) at each variable's row
  double length_ = 0;         // the norm of all coefficients that went into sums_
  bool from_zero_ = false;    // whether sums_ was computed from zero
};

}  // namespace lamella::svm
