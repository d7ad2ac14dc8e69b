#pragma once

// Some cells parse as numbers but are something else: postal codes, long ids, or lists of choices
// such as 2,5. These tests, and CodeEvidence for a whole column, tell when a column must stay text.

#include <cstddef>
#include <limits>
#include <string_view>
#include "base/value_range.h"

namespace lamella {

// At and above this size, a double cannot hold every whole number.
inline constexpr double kLargestExactWhole = 0x1p53;

// Whether a cell is all digits with a leading zero, as 02134 is.
bool IsZeroPadded(std::string_view cell);

// Whether a cell is a whole number with more significant digits than a double holds.
bool HasTooManyDigits(std::string_view cell);

// Whether a cell is two small whole numbers around a comma, which may be a decimal or a list.
bool IsCommaPair(std::string_view cell);

// Whether a column has so many distinct cells that it cannot be learned as a category, as with ids.
bool MostDiffer(std::size_t distinct, std::size_t cells);

// Whether nearly all of a column's distinct cells occur in just one row. `singles` counts those.
bool MostAreSingles(std::size_t singles, std::size_t distinct);

// Gathers the evidence that reading a column as numbers would lose something.
class CodeEvidence {
 public:
  // Each takes one distinct cell, and the number of rows that have it.
  void AddNumber(std::string_view cell, double value, std::size_t rows);
  void AddWord(std::string_view cell, std::size_t rows);

  // Whether the numbers are zero-padded or too long for a double. One typo among ordinary numbers
  // is not enough, and padded amounts such as months do not count.
  [[nodiscard]] bool ShowsCodes() const;

  // Whether cells such as 1,4,5 show that the column holds lists.
  [[nodiscard]] bool ShowsLists() const;

  // Whether in every cell with a comma the second number is the larger, as in 2,5, so that the
  // cells may be either decimals or lists.
  [[nodiscard]] bool MayBeLists() const;

  // Whether further rows could still show codes or lists, so that the cells must stay text.
  [[nodiscard]] bool NeedsSpellings() const;

 private:
  [[nodiscard]] bool IsDenseRange() const;

  std::size_t numbers_ = 0;  // this and the next seven count rows
  std::size_t fractions_ = 0;
  std::size_t negatives_ = 0;
  std::size_t padded_ = 0;
  std::size_t too_long_ = 0;
  std::size_t rising_pairs_ = 0;
  std::size_t other_pairs_ = 0;
  std::size_t lists_ = 0;

  std::size_t distinct_ = 0;
  std::size_t singles_ = 0;  // distinct cells that only one row has
  ValueRange range_;
  // The shortest and the longest cell, in characters.
  std::size_t narrowest_ = std::numeric_limits<std::size_t>::max();
  std::size_t widest_ = 0;
};

}  // namespace lamella
