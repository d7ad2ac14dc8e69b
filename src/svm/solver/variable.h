#pragma once

#include <cstdint>

namespace lamella::svm {

// Every formulation is one problem in signed coefficients b, each of which belongs to a row:
//
//     minimise  b'Kb / 2 + sum(ridge b^2) / 2 + sum(linear b),  lower <= b <= upper,
//
// while the sum of b in each group stays as it was at the start. With g for the gradient, b is
// optimal when each group has a level such that g >= level wherever b can rise, and g <= level
// wherever b can fall. The gap is how far the worst two are from that.
struct Variable {
  std::uint32_t row = 0;    // variables of one row are adjacent
  std::uint32_t group = 0;  // 0 or 1
  double lower = 0;
  double upper = 0;
  double linear = 0;
  double ridge = 0;
  double value = 0;
};

}  // namespace lamella::svm
