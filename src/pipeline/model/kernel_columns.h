#pragma once

#include <cstdint>
#include <vector>

#include "features/input_encoder.h"

namespace lamella {

// For a table that is a kernel matrix: the input that goes with each of the rows. A delimited table
// has a column for each of its rows, in order; in a LIBSVM file a row names its own, as 0:SERIAL.
// Throws Error if the table is neither.
std::vector<std::uint32_t> OwnInputs(const Table& table, const Rows& rows,
                                     const InputEncoder& encoder);

// Throws Error unless each of the encoded rows has all its values.
void RequireKernelValues(const Table& table, const Rows& rows, const InputEncoder& encoder,
                         const Inputs& encoded);

}  // namespace lamella
