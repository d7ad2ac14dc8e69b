#pragma once

// Numbers are often written with a unit: a per cent sign, a currency, or a word such as kg.
// SplitUnit separates the unit from one cell, and UnitVote finds the unit of a whole column.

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
  std::string_view number;  // without a unit that is a word, but with any % or currency
  std::string unit;         // in a standard spelling; empty for a bare number
};

// Splits a cell that looks like a number with or without a unit. It does not validate the number.
std::optional<NumberWithUnit> SplitUnit(std::string_view cell);

// Whether the unit is a per cent sign or a currency, which ParseNumber reads by itself.
bool IsSymbolUnit(std::string_view unit);

// Counts how many of a column's cells have each unit. A number without one is called bare.
class UnitVote {
 public:
  // `missing` lists further spellings of a missing value. `counts` gives the number of rows with
  // each distinct cell. If it is empty, all rows are counted.
  UnitVote(const TextColumn& column, std::span<const std::string> missing,
           std::span<const std::size_t> counts = {});

  [[nodiscard]] bool HasUnits() const { return !units_.empty(); }

  // Returns the most frequent unit. Returns "" if there is none, if the cells are labels such as
  // 12A, or if the unit is a word and too many numbers are bare to assume that they share it.
  [[nodiscard]] std::string Winner() const;

  // Whether a column of percentages also has numbers without the sign, where 5 may mean 5% or 500%.
  [[nodiscard]] bool MixesPercentages() const;

  // If nearly all cells are numbers but in a few different units, returns an example of each of the
  // two most frequent units. Otherwise it returns nothing.
  [[nodiscard]] std::vector<std::string> ExamplesOfMixture() const;

 private:
  struct Tally {
    std::string unit;
    std::string example;
    std::size_t cells = 0;
    // Whether all are labels such as 12A, with no 2.5A or 12 A to show that A is a unit.
    bool has_only_labels = true;
  };

  std::vector<Tally> units_;  // the most frequent first
  Tally bare_;                // bare numbers other than 0, which needs no unit
  std::size_t others_ = 0;    // cells that do not look like numbers
};

}  // namespace lamella
