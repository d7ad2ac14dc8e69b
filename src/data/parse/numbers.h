#pragma once

// What a cell means as a number.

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

// Whether a cell is empty, a usual spelling of "missing" such as NA or ?, or one of `extra`.
bool IsMissingValue(std::string_view cell, std::span<const std::string> extra = {});

// The finite value of a cell under one decimal mark. It may have a sign, an exponent, separated
// thousands, a currency sign, a per cent sign, or an accountant's brackets or last minus.
std::optional<double> ParseNumber(std::string_view cell, DecimalMark mark);

// Of a word such as true, NO or Y, or of 0 or 1.
std::optional<bool> ParseBoolean(std::string_view cell);

// Those for a gap, and for false and true.
std::vector<std::string_view> UsualWords();

struct ParsedCell {
  enum class Kind { kNumber, kMissing, kWord, kAmbiguous };
  Kind kind;
  double value;           // NaN unless it is a number
  bool is_bound = false;  // whether it is such as <1, whose value is half of the bound

  // Records the cell among the column's strays, ambiguous cells or bounds, if it is one of those.
  void CountIn(NumberColumn& column, std::size_t row, std::string_view text) const;
};

// A cell that is valid under just one decimal mark is read under that one. A number in another
// unit than the style's is a word; without a unit there, a per cent sign or currency is allowed.
ParsedCell ParseCell(std::string_view cell, const NumberStyle& style);

// Counts the cells that are valid under only one decimal mark.
class DecimalMarkVote {
 public:
  void Add(std::string_view cell);
  void Add(const DecimalMarkVote& other) { lead_of_point_ += other.lead_of_point_; }
  [[nodiscard]] std::optional<DecimalMark> Winner() const;

 private:
  std::ptrdiff_t lead_of_point_ = 0;
};

// The number of rows with each level. Rows of weight 0 do not count. `weights` may be null.
std::vector<std::size_t> CountCategories(const TextColumn& column,
                                         const NumberColumn* weights = nullptr);

// The cells of a column that are not gaps, read in its commonest unit.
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

  // Whether the column is better read as numbers with a few stray words than as categories.
  // It is not if that would lose digits, lists or units.
  [[nodiscard]] bool MostlyNumbers() const;

  // Whether a column that starts with these cells cannot be judged by its values alone.
  [[nodiscard]] bool NeedsSpellings() const { return has_units || evidence.NeedsSpellings(); }

  Tally numbers;
  Tally words;  // but for infinities and the errors of a spreadsheet, which speak for neither
  bool truths = false;  // whether one of them is false or true
  bool has_units = false;
  bool mixes_percentages = false;
  CodeEvidence evidence;
};

// The column's own decimal mark, if it shows one, comes before the style's. Unless `unit` is given,
// it is the column's commonest.
NumberColumn ToNumbers(const TextColumn& column, NumberStyle style,
                       const std::optional<std::string>& unit = std::nullopt);

// Whether it is a column of numbers or text that has only gaps.
bool IsEmpty(const Column& column);

// The shortest spelling of a number; empty for NaN.
std::string NumberToString(double number);

// A column as the kind that its user needs: itself if it is one, or else a converted copy. Both
// throw Error for a dense or sparse column, and AsNumbers for a cell that is ambiguous.
// `missing` adds to the spellings of a gap that the table was read with, and `truths` is as in
// NumberStyle. `unit` is the one that a model was trained on: cells of text in another are strays,
// and a column of numbers in another is an error.
std::shared_ptr<const NumberColumn> AsNumbers(
    const Table& table, const Column& column, std::span<const std::string> missing = {},
    bool truths = false, const std::optional<std::string>& unit = std::nullopt);
std::shared_ptr<const TextColumn> AsText(const Table& table, const Column& column);

}  // namespace lamella
