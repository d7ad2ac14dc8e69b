#pragma once

#include "features/rows.h"
#include "features/survey.h"

namespace lamella {

// Whether a column numbers its rows, as an id does. The rows may be in any order, and may be any
// large sample of those that were numbered. `extent` is of the same rows.
bool HasSerialNumbers(const NumberColumn& column, const Rows& rows, const Extent& extent);

}  // namespace lamella
