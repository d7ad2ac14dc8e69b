#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/data/cells.h"

namespace lamella {

// The value of a level that is spelled as a number.
std::optional<double> LevelValue(std::string_view level);

// For each of `spellings`, the index of the level that it names, or kNoLevel. Files spell the same
// thing differently, so a spelling that is no level still names the only one with its value (1.0
// and 1) or its letters (TRUE and True).
std::vector<std::uint32_t> MatchLevels(std::span<const std::string> levels,
                                       const Dictionary& spellings);

}  // namespace lamella
