#pragma once

// Encoded rows as an SVM sees them.

#include <cstdint>
#include <span>

#include "features/examples.h"
#include "svm/kernel/vectors.h"

namespace lamella::svm {

// Each view keeps references to its arguments.
Vectors VectorsOf(const Inputs& inputs);

// Rows of a kernel matrix, as KernelKind::kPrecomputed reads them. Only training rows have
// `own_inputs`.
Vectors KernelRowsOf(const Inputs& inputs, std::span<const std::uint32_t> kernel_columns = {});

// A copy whose first `numbers` inputs are dense, and whose others are sparse.
Inputs CopyOf(const Vectors& vectors, std::size_t numbers);

struct Spread {
  double variance;     // the sum of those of the inputs
  double mean_square;  // of a row's length
};

Spread SpreadOf(const Examples& examples);

}  // namespace lamella::svm
