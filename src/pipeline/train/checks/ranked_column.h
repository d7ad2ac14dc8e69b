#pragma once

// The rank statistics behind the checks for leakage. Those checks all ask whether rows that are
// neighbours in one column differ less in another column than random pairs of rows do.

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace lamella {

// Pairs of rows, as indices into the values that a RankedColumn was made from.
using RowPairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

// One column of a sample of rows, for measuring how much pairs of rows differ in it. Numbers differ
// by their ranks, from 0 to 1, so that units and outliers do not matter. Categories differ by 0
// or 1.
class RankedColumn {
 public:
  // NaN is a missing value, which ranks last. Equal values keep the order that they have here, so
  // the rows should be shuffled.
  RankedColumn(std::span<const double> values, bool categorical);

  [[nodiscard]] std::size_t size() const { return order_.size(); }
  [[nodiscard]] std::size_t distinct() const { return distinct_; }
  [[nodiscard]] bool categorical() const { return categorical_; }

  // How much the two rows of each pair differ in this column, on average. Zero for no pairs.
  [[nodiscard]] double MeanDifference(const RowPairs& pairs) const;
  // The mean difference over all pairs of rows.
  [[nodiscard]] double by_chance() const { return by_chance_; }

  // The rows that are `lag` places apart when they are sorted by this column.
  [[nodiscard]] RowPairs Neighbours(std::size_t lag = 1) const;
  // The neighbours that have the same value, and those that do not.
  [[nodiscard]] RowPairs EqualNeighbours() const;
  [[nodiscard]] RowPairs UnequalNeighbours() const;
  // The unequal neighbours within each set of rows that have the same value of `groups`.
  [[nodiscard]] RowPairs UnequalNeighboursWithin(const RankedColumn& groups) const;

 private:
  [[nodiscard]] RowPairs Filtered(RowPairs pairs, bool equal) const;

  bool categorical_;
  std::vector<std::uint32_t> order_;  // the rows, sorted by value
  std::vector<std::uint32_t> ranks_;  // for each row, how many rows have a smaller value
  std::size_t distinct_ = 0;
  double by_chance_ = 0;
};

}  // namespace lamella
