#include "features/serial_numbers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "data/codes.h"

namespace lamella {
namespace {

// The steps between the sorted values, or none unless the values are distinct whole numbers.
std::vector<std::int64_t> StepsBetweenDistinctWholes(const NumberColumn& column, const Rows& rows) {
  std::vector<std::int64_t> values;
  const auto sort_and_find_repeat = [&] {
    std::ranges::sort(values);
    return std::ranges::adjacent_find(values) != values.end();
  };
  // Most columns repeat a value early, and are not read further.
  for (std::size_t next_check = 64; const std::size_t row : rows) {
    const double value = column.values[row];
    if (!std::isfinite(value)) continue;
    if (value != std::floor(value)) return {};
    values.push_back(static_cast<std::int64_t>(value));
    if (values.size() < next_check) continue;
    if (sort_and_find_repeat()) return {};
    next_check *= 8;
  }
  if (values.empty() || sort_and_find_repeat()) return {};
  std::adjacent_difference(values.begin(), values.end(), values.begin());
  values.erase(values.begin());
  return values;
}

// Measurements that lay this close together would have about n ln 2 / (2 x the median step) ties.
// With ten ties expected, the chance of none is 1 in 20,000. An even grid has none by design.
bool LacksExpectedTies(std::vector<std::int64_t> steps) {
  constexpr double kExpectedTies = 10;
  const auto divisor = [](std::int64_t a, std::int64_t b) { return std::gcd(a, b); };
  if (std::accumulate(steps.begin(), steps.end(), std::int64_t{0}, divisor) > 1) return false;
  const auto median = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, median);
  return static_cast<double>(steps.size()) * std::log(2) / (2 * static_cast<double>(*median)) >=
         kExpectedTies;
}

// Such as 1998, 199807 or 1998070113.
bool StartsWithAYear(double value) {
  while (value >= 10'000) value /= 10;
  return value >= 1500 && value < 2200;
}

}  // namespace

bool HasSerialNumbers(const NumberColumn& column, const Rows& rows, const Extent& extent) {
  constexpr std::size_t kFewestRows = 10;  // fewer may happen to have no repeats
  constexpr double kNearZero = 5;
  constexpr double kFarFromZero = 10'000;
  constexpr std::size_t kLongRun = 100;  // a shorter run may be ages, or the like
  const std::size_t filled = rows.size() - extent.gaps;
  if (filled < kFewestRows || 9 * extent.gaps > filled || !column.unit.empty() || extent.low < 0 ||
      extent.high >= kLargestExactWhole) {
    return false;
  }
  std::vector<std::int64_t> steps = StepsBetweenDistinctWholes(column, rows);
  if (steps.empty()) return false;

  const auto table_rows = static_cast<double>(column.values.size());
  const bool far = extent.low >= kFarFromZero;
  if (extent.high <= table_rows || (far && extent.high - extent.low < 2 * table_rows)) return true;
  const bool may_be_dates =
      StartsWithAYear(extent.low) && StartsWithAYear(extent.high) && extent.high < 2 * extent.low;
  return !may_be_dates && (far || extent.low <= kNearZero || filled >= kLongRun) &&
         LacksExpectedTies(std::move(steps));
}

}  // namespace lamella
