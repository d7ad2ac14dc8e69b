#pragma once

// Turns the header rows of a delimited file into column names.

#include "data/readers/csv/column_profile.h"
#include "data/readers/csv/header.h"
#include "lamella/data/table.h"

namespace lamella {

// Gives each field of the source a distinct name, and adds a note about any name that had to be
// made up. The other header cells of a field become its aliases.
void NameColumns(const HeaderLayout& top, const ColumnProfile& profile, Source& source);

}  // namespace lamella
