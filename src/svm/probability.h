#pragma once

// From decision values to probabilities.

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace lamella::svm {

// The chance of the positive class at a decision value.
struct Sigmoid {
  double a = 0;
  double b = 0;

  double operator()(double decision) const { return 1 / (1 + std::exp(a * decision + b)); }
};

struct Judged {
  double decision;
  bool positive;
  double weight;
};

// Platt's fit, by maximum likelihood with his smoothed targets.
Sigmoid FitSigmoid(std::span<const Judged> rows);

// In place of a fit that falls as the decision rises, as one from a handful of held-out rows can.
Sigmoid NearlyFlatSigmoid(std::span<const Judged> rows);

// The probabilities of k classes that agree best with wins[i * k + j], the chance of i given that
// it is i or j. This is the second method of Wu, Lin and Weng (2004).
std::vector<double> Couple(std::span<const double> wins, std::size_t classes);

}  // namespace lamella::svm
