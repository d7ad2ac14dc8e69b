#include "pipeline/train/support.h"

#include <algorithm>

#include "base/value_range.h"

namespace lamella {

Support SupportOf(const TargetValues& values, const Rows& rows) {
  constexpr double kLeastShare = 0.02;
  constexpr double kFewestRows = 5;
  ValueRange range;
  double total = 0;
  for (const std::size_t row : rows) {
    range.Add(values[row]);
    total += rows.Weight(row);
  }
  if (!(range.low < range.high)) return {};
  // A row of weight k counts as k rows, and as one at least.
  const auto has_many = [&](double value) {
    double weight = 0;
    double count = 0;
    for (const std::size_t row : rows) {
      if (values[row] != value) continue;
      weight += rows.Weight(row);
      count += std::max(rows.Weight(row), 1.0);
    }
    return weight >= kLeastShare * total && count >= kFewestRows;
  };
  Support support;
  if (range.low >= 0) support.low = 0;
  if (range.low >= 0 && range.high > 0.9 && range.high <= 1) support.high = 1;
  if (has_many(range.low)) support.low = range.low;
  if (has_many(range.high)) support.high = range.high;
  return support;
}

}  // namespace lamella
