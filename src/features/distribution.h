#pragma once

// A ColumnDistribution is a small histogram of a column of numbers, dates or categories. A model
// keeps one for each such column of its training data. Explanations take typical values from it,
// and the report compares new rows against it to detect drift.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "features/rows.h"
#include "lamella/data/table.h"

namespace lamella {

struct ColumnDistribution {
  // The histogram has ten bins, for the deciles or the ten most frequent categories, and two more.
  static constexpr std::size_t kParts = 10;
  static constexpr std::size_t kOthers = kParts;  // rarer categories, or numbers out of range
  static constexpr std::size_t kMissing = kParts + 1;

  static ColumnDistribution OfNumbers(const NumberColumn& column, const Rows& rows);
  // `codes` gives the category of each distinct cell, or kNoCategory. Category 0 is the most
  // frequent.
  static ColumnDistribution OfCategories(const TextColumn& column,
                                         std::span<const std::uint32_t> codes, const Rows& rows);

  // Returns the histogram of other numbers, in this distribution's bins.
  [[nodiscard]] ColumnDistribution WithSharesOf(const NumberColumn& column, const Rows& rows) const;

  // The total variation distance: the fraction of cells that would have to change bins to make the
  // two histograms equal.
  [[nodiscard]] double DistanceTo(const ColumnDistribution& other) const;

  bool operator==(const ColumnDistribution&) const = default;

  std::array<double, kParts + 1> deciles{};  // from the minimum to the maximum
  std::array<double, kParts + 2> shares{};   // the weighted fraction of rows in each bin
};

// Returns an evenly spread sample that is large enough to show how columns are distributed. A wider
// table gets fewer rows.
Rows SampleForStatistics(const Rows& rows, std::size_t columns);

}  // namespace lamella
