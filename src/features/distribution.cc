#include "features/distribution.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "features/scaler.h"

namespace lamella {
namespace {

template <class PartOf>
auto SharesOf(const Rows& rows, const PartOf& part_of) {
  decltype(ColumnDistribution::shares) shares{};
  double total = 0;
  for (const std::size_t row : rows) {
    shares.at(part_of(row)) += rows.Weight(row);
    total += rows.Weight(row);
  }
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace

ColumnDistribution ColumnDistribution::OfNumbers(const NumberColumn& column, const Rows& rows) {
  std::vector<WeightedValue> values = FiniteValues(column.values, rows);
  const double total = TotalWeight(values);
  std::ranges::sort(values, {}, &WeightedValue::value);
  ColumnDistribution profile;
  std::size_t next = 0;
  double below = 0;
  for (const auto& [value, weight] : values) {
    below += weight;
    while (next < kParts && below * kParts >= total * static_cast<double>(next)) {
      profile.deciles.at(next++) = value;
    }
    profile.deciles.back() = value;
  }
  return profile.WithSharesOf(column, rows);
}

ColumnDistribution ColumnDistribution::OfCategories(const TextColumn& column,
                                                    std::span<const std::uint32_t> codes,
                                                    const Rows& rows) {
  return {.shares = SharesOf(rows, [&](std::size_t row) {
            return std::min<std::size_t>(codes[column.codes[row]], kOthers);
          })};
}

ColumnDistribution ColumnDistribution::WithSharesOf(const NumberColumn& column,
                                                    const Rows& rows) const {
  return {deciles, SharesOf(rows, [&](std::size_t row) -> std::size_t {
            const double value = column.values[row];
            if (!std::isfinite(value)) return kMissing;
            if (value < deciles.front() || value > deciles.back()) return kOthers;
            // A bin includes its upper edge, unless that value fills the whole next bin, which it
            // then has to itself.
            const std::size_t part =
                std::lower_bound(&deciles[1], &deciles.back(), value) - &deciles[1];
            return part + 2 < kParts && deciles.at(part + 2) == value ? part + 1 : part;
          })};
}

double ColumnDistribution::DistanceTo(const ColumnDistribution& other) const {
  double distance = 0;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    distance += std::abs(shares.at(i) - other.shares.at(i)) / 2;
  }
  return distance;
}

Rows SampleForStatistics(const Rows& rows, std::size_t columns) {
  constexpr std::size_t kCells = 200'000;
  return rows.Sample(std::clamp<std::size_t>(kCells / (columns + 1), 200, 2000));
}

}  // namespace lamella
