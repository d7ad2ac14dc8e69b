#pragma once

// These functions decide which spellings in a column mean the same category, class, group or
// sequence, as Cat, CAT and "cat " do. Where a function takes `merge`, false keeps all spellings
// apart unless they differ only in Unicode form.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/data/table.h"

namespace lamella {

// Replaces full-width letters and no-break spaces, and removes padding and a final full stop.
std::string NormalizeSpelling(std::string_view spelling);

// If all the spellings are words for false and true or missing values, returns the meaning of each.
// Otherwise the result is empty.
std::vector<std::optional<bool>> AsBooleans(std::span<const std::string> spellings);

// Returns a key for each spelling, such that the spellings of one category have equal keys. The
// spellings must be in Unicode's composed form (NFC).
std::vector<std::string> KeysOf(std::span<const std::string> spellings, bool merge = true);

// For each spelling, returns the code of the first spelling that has the same key.
std::vector<std::uint32_t> FirstSpellings(const Dictionary& spellings, bool merge = true);

// Returns the column with each cell replaced by the first spelling that has the same key.
TextColumn WithMergedSpellings(const TextColumn& column, bool merge);

struct Category {
  std::string name;  // the spelling with the most weight
  double weight = 0;
  std::vector<std::string> variants;  // the other spellings
};

// Groups spellings into categories, ordered by falling weight. Spellings of weight 0 are left out.
std::vector<Category> MergeSpellings(const Dictionary& spellings, std::span<const double> weights,
                                     bool merge = true);

// An exported model can only look a word up in a list, and cannot normalise it as the library does.
// This returns the category and its likeliest other spellings, perhaps with repeats: padded or with
// a full stop; in lower, upper or title case, in any script; and with its accents as combining
// marks.
std::vector<std::string> UsualSpellings(std::string_view category);

}  // namespace lamella
