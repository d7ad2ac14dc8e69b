#pragma once

#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

// Whether a column's name says that it is an id, as row_no, CustomerID and an empty name do.
bool IsNamedAsId(const Source& source, std::string_view name);

// Whether a column numbers its rows, as an id does. They may be in any order, or a sample of those
// that were numbered. All rows count but those of weight 0; `weights` may be null.
bool HasSerialNumbers(const NumberColumn& column, const NumberColumn* weights, bool named_as_id);

}  // namespace lamella
