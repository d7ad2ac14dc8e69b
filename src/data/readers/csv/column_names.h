#pragma once

#include "data/readers/csv/column_profile.h"
#include "data/readers/csv/header.h"
#include "lamella/data/table.h"

namespace lamella {

// Gives the source a distinct name for each field, with a note on those that it made up, and the
// other cells of each field's headers as aliases.
void NameColumns(const HeaderLayout& top, const ColumnProfile& profile, Source& source);

}  // namespace lamella
