#pragma once

// Detects numeric columns that are ids or row numbers, which must not be used as inputs.

#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

// Whether a column's name says that it is an id, as row_no, CustomerID and an empty name do.
bool IsNamedAsId(const Source& source, std::string_view name);

// Whether a column numbers its rows. The numbers may be in any order, or be a sample of a longer
// run. Rows of weight 0 are ignored, and `weights` may be null. A column that is named as an id
// needs only to be whole numbers that rarely repeat.
bool HasSerialNumbers(const NumberColumn& column, const NumberColumn* weights, bool named_as_id);

}  // namespace lamella
