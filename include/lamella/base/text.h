#pragma once

// These functions prepare text for display in a terminal or a message.

#include <cstddef>
#include <string>
#include <string_view>

namespace lamella {

// Returns `text` with control characters and invalid UTF-8 replaced by \x escapes.
std::string Printable(std::string_view text);

// Returns the number of terminal cells that printable text occupies.
std::size_t DisplayWidth(std::string_view text);

// Returns a count with its noun in the right number: "1 row", "2 rows".
std::string Count(std::size_t count, std::string_view noun);

}  // namespace lamella
