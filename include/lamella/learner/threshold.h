#pragma once

#include <cstddef>

namespace lamella {

// What a threshold is chosen for. F1 is that of the rarer class.
enum class Aim { kF1, kBalancedAccuracy, kAccuracy };

// Of two classes, a row gets this one if it has at least that probability.
struct Threshold {
  std::size_t of_class;
  double probability;
};

}  // namespace lamella
