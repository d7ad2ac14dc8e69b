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
// thousands, a currency sign, a per cent sign, or an accountant's brackets.
std::optional<double> ParseNumber(std::string_view cell, DecimalMark mark);

struct Parsed {
  enum class Kind { kNumber, kGap, kWord, kAmbiguous };
  Kind kind;
  double value;  // NaN unless it is a number
};

// A cell that is valid under just one decimal mark is read under that one.
Parsed ParseCell(std::string_view cell, const NumberStyle& style);

// Whether text is better read as numbers with a few stray words than as categories.
bool MostlyNumbers(const TextColumn& column, const NumberStyle& style);

NumberColumn ToNumbers(const TextColumn& column, const NumberStyle& style);

// A column as the kind that its user needs: itself if it is one, or else a converted copy. Both
// throw Error for a dense or sparse column, and AsNumbers for a cell that is ambiguous.
// `missing` adds to the spellings of a gap that the table was read with.
std::shared_ptr<const NumberColumn> AsNumbers(const Table& table, const Column& column,
                                              std::span<const std::string> missing = {});
std::shared_ptr<const TextColumn> AsText(const Table& table, const Column& column);

}  // namespace lamella
