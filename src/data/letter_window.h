#pragma once

// Helpers for a LetterWindow (lamella/data/table.h), which turns each word of a column into a row
// for each letter. They describe the resulting table before any rows are read.

#include <string>
#include <vector>

#include "lamella/data/table.h"

namespace lamella {

// Names the columns that a window adds, such as word[-1], word[0] and word[+1].
std::vector<std::string> ColumnsOf(const LetterWindow& window);

// Returns the source as it is once the window is applied. Throws Error if it lacks the window's
// column.
Source WithWindow(Source source, const LetterWindow& window);

}  // namespace lamella
