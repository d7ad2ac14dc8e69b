#pragma once

// An exported model can only look a word up in a list, and cannot normalise it as the library does.
// UsualSpellings supplies that list for one category.

#include <string>
#include <string_view>
#include <vector>

namespace lamella {

// Returns the category and its likeliest other spellings, perhaps with repeats: padded or with a
// full stop; in lower, upper or title case, in any script; and with its accents as combining marks.
std::vector<std::string> UsualSpellings(std::string_view category);

}  // namespace lamella
