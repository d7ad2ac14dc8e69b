#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "features/rows.h"
#include "lamella/data/table.h"

namespace lamella {

// How the cells of a column of numbers, dates or codes are spread. Training keeps one, which says
// what a typical cell is, and which later rows can be held against.
struct ColumnDistribution {
  static constexpr std::size_t kParts = 10;
  static constexpr std::size_t kOthers = kParts;  // the rarer codes, or numbers beyond the range
  static constexpr std::size_t kGaps = kParts + 1;

  static ColumnDistribution OfNumbers(const NumberColumn& column, const Rows& rows);
  // `codes` has the level of each spelling, commonest first, or kNoCategory.
  static ColumnDistribution OfCategories(const TextColumn& column,
                                         std::span<const std::uint32_t> codes, const Rows& rows);

  // Of other numbers, between these deciles.
  [[nodiscard]] ColumnDistribution WithSharesOf(const NumberColumn& column, const Rows& rows) const;

  // The share of the cells that would have to move to make this like the other.
  [[nodiscard]] double DistanceTo(const ColumnDistribution& other) const;

  bool operator==(const ColumnDistribution&) const = default;

  std::array<double, kParts + 1> deciles{};  // from the least number to the greatest
  std::array<double, kParts + 2> shares{};   // of those parts, or of the commonest codes
};

// Rows enough to see how columns are spread. A wide table has fewer.
Rows SampleForStatistics(const Rows& rows, std::size_t columns);

}  // namespace lamella
