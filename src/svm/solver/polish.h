#pragma once

#include <cstddef>
#include <span>

#include "kernels/svm/smo.h"

namespace lamella::svm {

// Goes on from where SMO left `values`, by conjugate gradients among the variables that are not at
// a bound. In a long narrow valley, as with a large C or unscaled inputs, SMO zigzags for millions
// of steps, and this takes a few times as many as there are such variables.
//
// The problem's gradient is that at `start`. It stops when the free gradients of each group are
// within `gap` of one another, or after about `budget` multiplications.
void Polish(const kernels::BoxedQuadratic<double>& problem, std::span<const double> start,
            double gap, double budget, std::span<double> values);

}  // namespace lamella::svm
