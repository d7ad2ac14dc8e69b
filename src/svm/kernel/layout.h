#pragma once

#include <vector>

#include "svm/kernel/kernel.h"
#include "svm/kernel/vectors.h"

namespace lamella::svm {

// The RBF kernel's distances come from |x|^2 + |z|^2 - 2 x . z, which loses digits far from the
// origin. Where gamma |x|^2 is above this for both rows, they come from the differences instead. If
// it is so for just one, either that one is not much further out, or their value is zero anyway.
inline constexpr double kFarOut = 1e5;

// How rows are held for a kernel. It follows from the shape of the data alone.
struct Layout {
  static Layout For(const Vectors& vectors, const Kernel& kernel);

  bool dense = true;
  // Subtracted from every row, if not empty. The RBF kernel does not notice, but for its rounding.
  std::vector<double> centre;
  double terms = 0;   // of a dot product that are not zero
  double cycles = 0;  // about what a kernel value costs
};

// What rounding does to a kernel's values.
struct Rounding {
  // `square` is the greatest |x|^2 of the rows as they are held.
  static Rounding For(const Layout& layout, const Kernel& kernel, double square);

  bool allows_float = false;
  double in_float = 0;  // a cautious estimate of the error in one value
  double in_double = 0;
};

}  // namespace lamella::svm
