#pragma once

// What a cell means as a number.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

// Whether a cell is empty, a usual spelling of "missing" such as NA or ?, or one of `extra`.
bool IsGap(std::string_view cell, std::span<const std::string> extra = {});

// The finite value of a cell under one decimal mark. It may have a sign, an exponent, separated
// thousands, a currency sign, a per cent sign, or an accountant's brackets or last minus.
std::optional<double> ParseNumber(std::string_view cell, DecimalMark mark);

// Of a word such as true, NO or Y, or of 0 or 1.
std::optional<bool> ParseTruth(std::string_view cell);

// Those for a gap, and for false and true.
std::vector<std::string_view> UsualWords();

struct Parsed {
  enum class Kind { kNumber, kGap, kWord, kAmbiguous };
  Kind kind;
  double value;  // NaN unless it is a number
};

// A cell that is valid under just one decimal mark is read under that one.
Parsed ParseCell(std::string_view cell, const NumberStyle& style);

// Counts the cells that are valid under only one decimal mark.
class MarkVote {
 public:
  void Add(std::string_view cell);
  void Add(const MarkVote& other) { lead_of_point_ += other.lead_of_point_; }
  [[nodiscard]] std::optional<DecimalMark> Winner() const;

 private:
  std::ptrdiff_t lead_of_point_ = 0;
};

// The cells of a column that are not gaps.
struct Census {
  struct Tally {
    std::size_t cells = 0;
    std::size_t distinct = 0;
  };
  // Beyond this many distinct numbers, more make no difference.
  static constexpr std::size_t kFewNumbers = 10;

  // Cells of weight 0 do not count. `weights` may be null.
  static Census Of(const TextColumn& column, const NumberStyle& style,
                   const NumberColumn* weights = nullptr);

  // Whether the column is better read as numbers with a few stray words than as categories.
  [[nodiscard]] bool MostlyNumbers() const;

  Tally numbers;
  Tally words;  // but for infinities and the errors of a spreadsheet, which speak for neither
  bool truths = false;  // whether one of them is false or true
};

// The column's own decimal mark, if it shows one, comes before the style's.
NumberColumn ToNumbers(const TextColumn& column, NumberStyle style);

// Whether it is a column of numbers or text that has only gaps.
bool IsEmpty(const Column& column);

// The shortest spelling of a number; empty for NaN.
std::string Spelled(double number);

// A column as the kind that its user needs: itself if it is one, or else a converted copy. Both
// throw Error for a dense or sparse column, and AsNumbers for a cell that is ambiguous.
// `missing` adds to the spellings of a gap that the table was read with, and `truths` is as in
// NumberStyle.
std::shared_ptr<const NumberColumn> AsNumbers(const Table& table, const Column& column,
                                              std::span<const std::string> missing = {},
                                              bool truths = false);
std::shared_ptr<const TextColumn> AsText(const Table& table, const Column& column);

}  // namespace lamella
