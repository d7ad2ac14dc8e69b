#pragma once

// The limits within which an optimizer keeps a net's parameters, by projecting onto them after
// every step.

#include <cstddef>

#include "base/aligned.h"

namespace lamella::net {

// Each array mirrors the flat parameter buffer, or is empty if it would constrain nothing.
struct Constraints {
  Floats mask;   // 0 for a parameter that must stay zero, and 1 for the others
  Floats signs;  // 1 for one that must not be negative, -1 for one that must not be positive, or 0

  // Sets to zero each parameter that breaks a constraint, which gives the nearest feasible point.
  void Project(Floats& parameters) const {
    for (std::size_t i = 0; i < mask.size(); ++i) parameters[i] *= mask[i];
    for (std::size_t i = 0; i < signs.size(); ++i) {
      if (parameters[i] * signs[i] < 0) parameters[i] = 0;
    }
  }
};

}  // namespace lamella::net
