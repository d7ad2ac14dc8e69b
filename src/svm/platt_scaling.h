#pragma once

// Platt scaling turns the decision values of a two-class SVM into probabilities, by fitting a
// sigmoid to the decision values of held-out rows.

#include <cmath>
#include <span>

namespace lamella::svm {

// Maps a decision value to the probability of the positive class.
struct PlattSigmoid {
  double a = 0;
  double b = 0;

  double operator()(double decision) const { return 1 / (1 + std::exp(a * decision + b)); }
};

// A row's decision value, with its true class and its weight.
struct CalibrationPoint {
  double decision;
  bool positive;
  double weight;
};

// Fits the sigmoid by maximum likelihood, with Platt's smoothed targets. With very few rows, the
// probability may fall as the decision value rises. `must_rise` replaces such a fit by an almost
// constant sigmoid at the class prior.
PlattSigmoid FitSigmoid(std::span<const CalibrationPoint> rows, bool must_rise = false);

}  // namespace lamella::svm
