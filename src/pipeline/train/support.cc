#include "pipeline/train/support.h"

#include <algorithm>

#include "base/value_range.h"

namespace lamella {

Support SupportOf(const TargetValues& values, const Rows& rows) {
  ValueRange range;
  for (const std::size_t row : rows) range.Add(values[row]);
  if (!(range.low < range.high)) return {};
  const auto has_many = [&](double value) {
    const std::size_t count =
        std::ranges::count_if(rows, [&](std::size_t row) { return values[row] == value; });
    return count >= std::max<std::size_t>(rows.size() / 50, 5);
  };
  Support support;
  if (range.low >= 0) support.low = 0;
  if (range.low >= 0 && range.high > 0.9 && range.high <= 1) support.high = 1;
  if (has_many(range.low)) support.low = range.low;
  if (has_many(range.high)) support.high = range.high;
  return support;
}

}  // namespace lamella
