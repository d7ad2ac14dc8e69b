#pragma once

// These functions convert between the pipeline's encoded rows (Inputs) and the sparse feature
// vectors that the SVM code reads (RowSource).

#include <cstdint>
#include <span>

#include "features/examples.h"
#include "svm/kernel/row_source.h"

namespace lamella::svm {

// Returns a view of the rows, with categories one-hot encoded. It keeps a reference to `inputs`.
RowSource RowsOf(const Inputs& inputs);

// Returns a view of precomputed kernel values, laid out as KernelKind::kPrecomputed describes. For
// training rows, `kernel_columns` gives the kernel column of each row. It keeps references to both.
RowSource KernelRowsOf(const Inputs& inputs, std::span<const std::uint32_t> kernel_columns = {});

// Copies the rows, storing the first `numbers` features densely and the others sparsely.
Inputs CopyOf(const RowSource& vectors, std::size_t numbers);

// The weighted statistics from which the default gamma is chosen.
struct InputScale {
  double variance;     // the sum of the features' variances
  double mean_square;  // the mean of |x|^2
};

InputScale InputScaleOf(const Examples& examples);

}  // namespace lamella::svm
