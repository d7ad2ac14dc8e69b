#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "features/rows.h"
#include "lamella/data/table.h"

namespace lamella {

// Strings of one length, such as stretches of DNA. Each place is a category.
struct SymbolsEncoder {
  static constexpr std::size_t kLongest = 100'000;

  std::size_t length = 0;  // that of the longest cell
  std::string alphabet;    // ASCII, ascending and without small letters
  bool even = true;        // whether all cells had that length and only such symbols.

  static SymbolsEncoder Fit(const TextColumn& column, const Rows& rows, const NumberStyle& style);

  // Rather than an id, which would be shorter, or have digits or the whole alphabet.
  [[nodiscard]] bool IsLikeASequence() const;

  // kNoLevel past the cell's end, and for a symbol that training did not have.
  [[nodiscard]] std::uint32_t CodeAt(std::string_view cell, std::size_t place) const;
};

}  // namespace lamella
