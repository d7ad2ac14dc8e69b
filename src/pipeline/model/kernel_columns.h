#pragma once

// Checks a table whose inputs are a precomputed kernel matrix, as for `svm --kernel precomputed`,
// and matches its rows with its columns.

#include <cstdint>
#include <vector>

#include "features/input_encoder.h"

namespace lamella {

// Returns, for each training row, the encoded input that holds the kernel's values with that row. A
// delimited table has one column for each of its rows, in order. In a LIBSVM file each row names
// its own column, as 0:SERIAL. Throws Error if the table is neither.
std::vector<std::uint32_t> KernelColumnsOfRows(const Table& table, const Rows& rows,
                                               const InputEncoder& encoder);

// Throws Error if any of the encoded rows lacks a kernel value.
void RequireKernelValues(const Table& table, const Rows& rows, const InputEncoder& encoder,
                         const Inputs& encoded);

}  // namespace lamella
