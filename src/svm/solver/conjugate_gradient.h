#pragma once

// RefineByConjugateGradient finishes a subproblem on which SMO converges slowly. On an
// ill-conditioned problem, as with a large C or unscaled features, SMO zigzags for millions of
// iterations. Conjugate gradients need only a few times as many as there are free variables.

#include <cstddef>
#include <span>

#include "kernels/svm/smo.h"

namespace lamella::svm {

// Improves `values`, moving only the variables that are not at a bound. problem.gradient is the
// gradient at `start`. It stops when the free gradients of each group are within `gap` of one
// another, or after about `budget` multiplications.
void RefineByConjugateGradient(const kernels::BoxQp<double>& problem, std::span<const double> start,
                               double gap, double budget, std::span<double> values);

}  // namespace lamella::svm
