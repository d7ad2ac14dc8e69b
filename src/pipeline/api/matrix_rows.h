#pragma once

// Lets a model predict from a plain matrix of numbers, whose columns are the model's features in
// their training order. Both functions throw Error unless the matrix has that many columns.

#include <optional>

#include "pipeline/model/preprocessor.h"

namespace lamella {

inline constexpr const char* kMatrixName = "the matrix";  // as messages call it

// Returns a table that borrows the matrix, and has the model's column names.
Table TableOf(const ModelInfo& model, const Matrix& matrix);

// A fast path: encodes the matrix without building a table. Returns nothing unless every input is a
// scaled number and no value would give a warning.
std::optional<Inputs> EncodeDirectly(const Preprocessor& model, const Matrix& matrix,
                                     ThreadPool& pool);

}  // namespace lamella
