#pragma once

// Parses cells as numbers, allowing for decimal commas, thousands separators, currencies, units and
// the many spellings of a missing value. CellCounts judges whether a text column is really numeric,
// and AsNumbers and AsText convert a column to the type that its user needs.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/parse/codes.h"
#include "lamella/data/table.h"

namespace lamella {

// Whether a cell is empty, a usual spelling of a missing value such as NA or ?, or one of `extra`.
bool IsMissingValue(std::string_view cell, std::span<const std::string> extra = {});

// Returns the finite value of a cell under one decimal mark. The cell may have a sign, an exponent,
// thousands separators, a currency sign, a per cent sign, or an accountant's brackets or trailing
// minus.
std::optional<double> ParseNumber(std::string_view cell, DecimalMark mark);

// Parses a word such as true, NO or Y, or the digit 0 or 1.
std::optional<bool> ParseBoolean(std::string_view cell);

// Lists the built-in words for a missing value, for false and for true.
std::vector<std::string_view> UsualWords();

// What a cell turned out to be. kAmbiguous is a number such as 1,234 whose decimal mark is unknown.
struct ParsedCell {
  enum class Kind { kNumber, kMissing, kWord, kAmbiguous };
  Kind kind;
  // NaN unless the kind is kNumber.
  double value;
  bool is_bound = false;  // whether the cell is like <1, which is read as half the bound

  // Records the cell in the column's tally of words, ambiguous cells or bounds, if it is one.
  void CountIn(NumberColumn& column, std::size_t row, std::string_view text) const;
};

// Parses a cell in a column's style. A cell that is valid under just one decimal mark is read under
// that one. A number in another unit than the style's counts as a word. If the style has no unit, a
// per cent sign or a currency is allowed.
ParsedCell ParseCell(std::string_view cell, const NumberStyle& style);

// Infers a column's decimal mark, by counting the cells that are valid under only one of the two.
class DecimalMarkVote {
 public:
  void Add(std::string_view cell);
  void Add(const DecimalMarkVote& other) { lead_of_point_ += other.lead_of_point_; }
  [[nodiscard]] std::optional<DecimalMark> Winner() const;

 private:
  std::ptrdiff_t lead_of_point_ = 0;
};

// Counts the rows that have each distinct cell. Rows of weight 0 do not count. `weights` may be
// null.
std::vector<std::size_t> CountCategories(const TextColumn& column,
                                         const NumberColumn* weights = nullptr);

// How many of a text column's cells are numbers, in the column's most frequent unit, and how many
// are words. Missing values count as neither.
struct CellCounts {
  struct Tally {
    std::size_t cells = 0;
    std::size_t distinct = 0;
  };
  // Beyond this many distinct numbers, more make no difference.
  static constexpr std::size_t kFewNumbers = 10;

  // Cells of weight 0 do not count. `weights` may be null.
  static CellCounts Of(const TextColumn& column, NumberStyle style,
                       const NumberColumn* weights = nullptr);

  // Whether the column is better read as numbers with a few stray words than as categories. The
  // answer is no if parsing would lose digits, lists or units.
  [[nodiscard]] bool MostlyNumbers() const;

  // Whether a column that starts with these cells must be kept as text until all of it is read,
  // because its parsed numbers alone could not decide its type.
  [[nodiscard]] bool NeedsSpellings() const { return has_units || evidence.NeedsSpellings(); }

  Tally numbers;
  Tally words;                // infinities and spreadsheet errors such as #DIV/0! are left out
  bool has_booleans = false;  // whether any of the words means false or true
  bool has_units = false;
  // Whether a column of percentages also has numbers without the sign, where 5 may mean 5% or 500%.
  bool mixes_percentages = false;
  CodeEvidence evidence;
};

// Parses a text column. A decimal mark that the column itself shows overrides the style's. The unit
// is the column's most frequent one, unless `unit` is given.
NumberColumn ToNumbers(const TextColumn& column, NumberStyle style,
                       const std::optional<std::string>& unit = std::nullopt);

// Whether a column of numbers or text has only missing values.
bool IsEmpty(const Column& column);

// Returns the shortest text that reads back as the number, or "" for NaN.
std::string NumberToString(double number);

// These return a column as numbers or as text: a view of the column if it already has that type, or
// else a converted copy. Both throw Error for a dense or sparse column, and AsNumbers does for an
// ambiguous cell.
//
// `missing` lists spellings of a missing value besides those that the table was read with.
// `booleans` makes words for false and true count as 0 and 1. `unit` is the one that a model was
// trained on: a text cell in another unit is then left unparsed, and a numeric column in another is
// an error.
std::shared_ptr<const NumberColumn> AsNumbers(
    const Table& table, const Column& column, std::span<const std::string> missing = {},
    bool booleans = false, const std::optional<std::string>& unit = std::nullopt);
std::shared_ptr<const TextColumn> AsText(const Table& table, const Column& column);

}  // namespace lamella
