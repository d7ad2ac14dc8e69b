#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lamella {

// The level itself and the likeliest other ways to write it, perhaps with repeats: padded or with a
// full stop; in small letters, capitals or with first capitals, in any script; and with its accents
// as separate marks.
std::vector<std::string> UsualSpellings(std::string_view category);

}  // namespace lamella
