#include "pipeline/train/checks/ranked_column.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lamella {
namespace {

RowPairs PairsApart(std::span<const std::uint32_t> order, std::size_t lag) {
  RowPairs pairs;
  pairs.reserve(order.size());
  for (std::size_t i = lag; i < order.size(); ++i) pairs.emplace_back(order[i - lag], order[i]);
  return pairs;
}

}  // namespace

RankedColumn::RankedColumn(std::span<const double> values, bool categorical)
    : categorical_(categorical), order_(values.size()), ranks_(values.size()) {
  std::vector<std::pair<double, std::uint32_t>> sorted(values.size());
  for (std::uint32_t i = 0; i < values.size(); ++i) {
    sorted[i] = {std::isnan(values[i]) ? std::numeric_limits<double>::infinity() : values[i], i};
  }
  std::ranges::sort(sorted);
  const auto count = static_cast<double>(size());
  double differences = 0;  // of each row from all those before it
  double earlier_ranks = 0;
  for (std::uint32_t i = 0, rank = 0; i < sorted.size(); ++i) {
    if (sorted[i].first != sorted[rank].first) rank = i;
    distinct_ += rank == i ? 1 : 0;
    order_[i] = sorted[i].second;
    ranks_[order_[i]] = rank;
    differences += categorical ? rank : (static_cast<double>(i) * rank - earlier_ranks) / count;
    earlier_ranks += rank;
  }
  if (size() > 1) by_chance_ = differences / (count * (count - 1) / 2);
}

double RankedColumn::MeanDifference(const RowPairs& pairs) const {
  std::size_t sum = 0;
  for (const auto& [one, other] : pairs) {
    const auto [low, high] = std::minmax(ranks_[one], ranks_[other]);
    sum += categorical_ && low < high ? size() : high - low;
  }
  return sum == 0 ? 0 : static_cast<double>(sum) / static_cast<double>(size() * pairs.size());
}

RowPairs RankedColumn::Neighbours(std::size_t lag) const { return PairsApart(order_, lag); }

RowPairs RankedColumn::EqualNeighbours() const { return Filtered(Neighbours(), true); }

RowPairs RankedColumn::UnequalNeighbours() const { return Filtered(Neighbours(), false); }

RowPairs RankedColumn::UnequalNeighboursWithin(const RankedColumn& groups) const {
  std::vector<std::uint32_t> order = order_;
  std::ranges::stable_sort(order, {}, [&](std::uint32_t row) { return groups.ranks_[row]; });
  return Filtered(groups.Filtered(PairsApart(order, 1), true), false);
}

RowPairs RankedColumn::Filtered(RowPairs pairs, bool equal) const {
  std::erase_if(pairs, [&](const auto& pair) {
    return (ranks_[pair.first] == ranks_[pair.second]) != equal;
  });
  return pairs;
}

}  // namespace lamella
