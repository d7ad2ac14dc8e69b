#pragma once

// Every SVM formulation is posed as one quadratic program in signed coefficients b (LIBSVM's y
// alpha), each of which belongs to a training row:
//
//     minimise  b'Kb / 2 + sum(ridge b^2) / 2 + sum(linear b),  lower <= b <= upper,
//
// while the sum of b in each group keeps its starting value. Only the nu formulations have two
// groups. With g for the gradient, the KKT conditions say that each group has a multiplier m such
// that g >= m wherever b can increase, and g <= m wherever b can decrease. The gap is the largest
// violation of those conditions by any pair of variables.

#include <cstdint>

namespace lamella::svm {

// One coefficient b, with its bounds and its terms of the objective.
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
