#pragma once

#include <string>
#include <vector>

#include "lamella/data/table.h"

namespace lamella {

// The columns that a window adds, such as word[-1], word[0] and word[+1].
std::vector<std::string> ColumnsOf(const LetterWindow& window);

// The source of a table once it has the window. Throws Error if it lacks the column.
Source WithWindow(Source source, const LetterWindow& window);

}  // namespace lamella
