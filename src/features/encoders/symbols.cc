#include "features/encoders/symbols.h"

#include <algorithm>
#include <bitset>

#include "data/parse/numbers.h"
#include "features/examples.h"

#include "base/strings.h"

namespace lamella {

SymbolsEncoder SymbolsEncoder::Fit(const TextColumn& column, const Rows& rows,
                                   const NumberStyle& style) {
  SymbolsEncoder rule;
  std::bitset<256> seen;
  for (const std::size_t row : rows) {
    const std::string_view cell = column[row].substr(0, kLongest);
    if (IsMissingValue(cell, style.missing)) continue;
    rule.even &= rule.length == 0 || rule.length == column[row].size();
    rule.length = std::max(rule.length, cell.size());
    for (const char c : cell) seen[static_cast<unsigned char>(AsciiUpper(c))] = true;
  }
  for (char c = '!'; c <= '~'; ++c) {
    if (seen[c]) rule.alphabet += c;
  }
  rule.even &= seen.count() == rule.alphabet.size();
  return rule;
}

bool SymbolsEncoder::IsLikeASequence() const {
  const auto fits = [](char c) { return (c >= 'A' && c <= 'Z') || c == '-' || c == '*'; };
  return even && length >= 12 && alphabet.size() <= 24 && std::ranges::all_of(alphabet, fits);
}

std::uint32_t SymbolsEncoder::CodeAt(std::string_view cell, std::size_t place) const {
  const std::size_t code =
      place < cell.size() ? alphabet.find(AsciiUpper(cell[place])) : std::string::npos;
  return code == std::string::npos ? kNoCategory : code;
}

}  // namespace lamella
