#pragma once

// RowFormat decides how rows are stored for computing a kernel, and RoundingError estimates whether
// float precision is enough for the kernel's values.

#include <vector>

#include "svm/kernel/kernel.h"
#include "svm/kernel/row_source.h"

namespace lamella::svm {

// The RBF kernel normally takes distances from |x|^2 + |z|^2 - 2 x . z, which loses precision far
// from the origin. If gamma |x|^2 exceeds this limit for both rows, it sums squared differences
// instead. If only one row exceeds it, either that row is near the limit or the kernel value is
// zero.
inline constexpr double kFarFromOrigin = 1e5;

// The format depends only on the data and the kind of kernel, and never on the machine.
struct RowFormat {
  static RowFormat For(const RowSource& vectors, const Kernel& kernel);

  bool dense = true;
  // If not empty, a point that is subtracted from every row. That leaves the RBF kernel unchanged,
  // and reduces its rounding error.
  std::vector<double> centre;
  double nonzeros = 0;  // the mean number of non-zero features in a row
  double cycles = 0;    // the approximate CPU cycles for one kernel value
};

// Conservative estimates of the absolute error of one kernel value.
struct RoundingError {
  // `square` is the largest |x|^2 among the rows, after centring.
  static RoundingError For(const RowFormat& row_format, const Kernel& kernel, double square);

  bool allows_float = false;
  double in_float = 0;
  double in_double = 0;
};

}  // namespace lamella::svm
