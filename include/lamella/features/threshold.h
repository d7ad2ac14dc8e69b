#pragma once

// The decision threshold of a model with two classes. --threshold gives it, or --threshold-for
// tunes it on held-out rows.

#include <cstddef>

namespace lamella {

// The metric that a threshold maximises. kF1 is the F1 score of the rarer class.
enum class Aim { kF1, kBalancedAccuracy, kAccuracy };

// A row is given the class with index `of_class` if its probability of that class is at least
// `probability`. Otherwise it is given the other class.
struct Threshold {
  std::size_t of_class;
  double probability;
};

}  // namespace lamella
