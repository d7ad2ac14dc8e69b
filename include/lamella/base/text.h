#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lamella {

// `text` made safe for a terminal: control characters and broken UTF-8 become \x escapes.
std::string Printable(std::string_view text);

// The number of terminal cells that printable text takes.
std::size_t DisplayWidth(std::string_view text);

// "1 row", "2 rows".
std::string Count(std::size_t count, std::string_view noun);

}  // namespace lamella
