#pragma once

// These functions convert between the pipeline's encoded rows (Inputs) and the sparse feature
// vectors that the SVM code reads (RowSource).

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "features/examples.h"
#include "lamella/base/tensor.h"
#include "svm/kernel/row_source.h"

namespace lamella::svm {

// Returns a view of the rows, with categories one-hot encoded. It keeps a reference to `inputs`.
RowSource RowsOf(const Inputs& inputs);

// Returns a view of precomputed kernel values, laid out as KernelKind::kPrecomputed describes. For
// training rows, `kernel_columns` gives the kernel column of each row. It keeps references to both.
RowSource KernelRowsOf(const Inputs& inputs, std::span<const std::uint32_t> kernel_columns = {});

// Copies the rows, storing the first `numbers` features densely and the others sparsely.
Inputs CopyOf(const RowSource& vectors, std::size_t numbers);

// These write such a copy as the tensors whose names begin with `name`, and read it back. GetRows
// throws Error unless the tensors hold rows of `width` features.
void PutRows(const Inputs& rows, const std::string& name, Tensors& tensors);
Inputs GetRows(const Tensors& tensors, const std::string& name, std::size_t numbers,
               std::size_t width);

// The weighted statistics from which the default gamma is chosen.
struct InputScale {
  double variance;     // the sum of the features' variances
  double mean_square;  // the mean of |x|^2
};

InputScale InputScaleOf(const Examples& examples);

// Returns the same statistics for each feature alone.
std::vector<InputScale> ScalesOfInputs(const Examples& examples);

}  // namespace lamella::svm
