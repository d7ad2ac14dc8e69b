#pragma once

// A matrix as a model's rows. Both functions throw Error unless it has the model's columns.

#include <optional>

#include "pipeline/model/preprocessor.h"

namespace lamella {

inline constexpr const char* kMatrixName = "the matrix";

// With the model's names. It borrows the matrix.
Table TableOf(const ModelInfo& model, const Matrix& matrix);

// What encoding that table would give, without the cost of its columns. It is empty unless the
// inputs are all plain numbers, and no value needs a note.
std::optional<Inputs> EncodeDirectly(const Preprocessor& model, const Matrix& matrix,
                                     ThreadPool& pool);

}  // namespace lamella
