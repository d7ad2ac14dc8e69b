#pragma once

// The units that numbers are written with: a per cent sign, a currency, or a word such as kg.

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/data/table.h"

namespace lamella {

inline constexpr std::array<std::string_view, 23> kCurrencies = {
    "US$", "R$", "$", "€",  "£",  "¥",  "₹",   "₩",   "₽", "₺",   "₪",  "₴",
    "₫",   "₱",  "฿", "zł", "Kč", "kr", "USD", "EUR", "GBP", "CHF", "JPY"};

struct NumberWithUnit {
  std::string_view number;  // the cell without a unit that is a word, but with any % or currency
  std::string unit;         // in one standard spelling; empty for a bare number
};

// Splits a cell that looks like a number with or without a unit. It does not validate the number.
std::optional<NumberWithUnit> SplitUnit(std::string_view cell);

// Whether the unit is a per cent sign or a currency, which ParseNumber reads by itself.
bool IsSymbolUnit(std::string_view unit);

// Counts the units in a column.
class UnitVote {
 public:
  // `counts` has the number of rows with each level, or is empty to count all the rows.
  UnitVote(const TextColumn& column, std::span<const std::string> missing,
           std::span<const std::size_t> counts = {});

  [[nodiscard]] bool HasUnits() const { return !units_.empty(); }

  // The commonest unit. It is empty if that is a word that cannot be assumed of the bare numbers.
  [[nodiscard]] std::string Winner() const;

  // Whether 5 stands beside 5%, so that it may mean 5 or 0.05.
  [[nodiscard]] bool MixesPercentages() const;

  // A cell of each of the two commonest units, if nearly all cells are numbers in a few units.
  [[nodiscard]] std::vector<std::string> ExamplesOfMixture() const;

 private:
  struct Tally {
    std::string unit;
    std::string example;
    std::size_t cells = 0;
    bool has_only_labels = true;  // such as 12A, with no 2.5A or 12 A to show that A is a unit
  };

  std::vector<Tally> units_;  // the commonest first
  Tally bare_;                // without zeros, which are the same in any unit
  std::size_t others_ = 0;    // cells that do not look like numbers
};

}  // namespace lamella
