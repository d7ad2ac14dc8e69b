#pragma once

// The one rule for which spellings are the same category, class, group or name of a sequence.
// Where a function takes `merge`, false keeps all spellings apart but for their Unicode form.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/data/table.h"

namespace lamella {

// Without wide letters, no-break spaces, padding or a last full stop.
std::string NormalizeSpelling(std::string_view spelling);

// For each spelling, false or true, if all but the gaps are one of those. Otherwise it is empty.
std::vector<std::optional<bool>> AsBooleans(std::span<const std::string> spellings);

// Spellings of one level have the same key. They must be composed.
std::vector<std::string> KeysOf(std::span<const std::string> spellings, bool merge = true);

// For each spelling, the first one that has its key.
std::vector<std::uint32_t> FirstSpellings(const Dictionary& spellings, bool merge = true);

// The column with each cell replaced by the first spelling that has its key.
TextColumn WithMergedSpellings(const TextColumn& column, bool merge);

struct Category {
  std::string name;  // its heaviest spelling
  double weight = 0;
  std::vector<std::string> variants;  // the others
};

// The levels that spellings stand for, heaviest first. Spellings of weight 0 are left out.
std::vector<Category> MergeSpellings(const Dictionary& spellings, std::span<const double> weights,
                                     bool merge = true);

}  // namespace lamella
