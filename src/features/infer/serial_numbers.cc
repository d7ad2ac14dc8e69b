// Detects numeric columns that are ids or row numbers.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "base/strings.h"
#include "data/parse/codes.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

bool IsLetter(char c) { return IsAsciiLetter(c) || (c & 0x80) != 0; }

// Returns the last word of a name, such as "no" in "row no." or "Id" in PassengerId.
std::string_view LastWord(std::string_view name) {
  name = name.substr(0, name.find_last_not_of(" ._") + 1);
  std::size_t start = name.size();
  while (start > 0 && IsLetter(name[start - 1])) {
    --start;
    if (start > 0 && IsAsciiUpper(name[start]) && !IsAsciiUpper(name[start - 1])) break;
  }
  return name.substr(start);
}

// Returns the sorted values, or none if any is fractional or, with `must_differ`, repeated.
std::vector<std::int64_t> SortedWholes(const NumberColumn& column, const NumberColumn* weights,
                                       bool must_differ) {
  std::vector<std::int64_t> values;
  const auto sort_and_find_repeat = [&] {
    std::ranges::sort(values);
    return must_differ && std::ranges::adjacent_find(values) != values.end();
  };
  // Most columns repeat a value early, and are not read further.
  for (std::size_t row = 0, next_check = 64; row < column.values.size(); ++row) {
    const double value = column.values[row];
    if (!std::isfinite(value) || (weights != nullptr && weights->values[row] == 0)) continue;
    if (value != std::floor(value) || std::abs(value) >= kLargestExactWhole) return {};
    values.push_back(static_cast<std::int64_t>(value));
    if (values.size() < next_check) continue;
    if (sort_and_find_repeat()) return {};
    next_check *= 8;
  }
  if (sort_and_find_repeat()) return {};
  return values;
}

// Whether a number starts like a date, as 1998, 199807 and 1998070113 do.
bool StartsWithAYear(double value) {
  while (value >= 10'000) value /= 10;
  return value >= 1500 && value < 2200;
}

// Whether sorted, distinct values look like a row counter that starts near 0 or above 10,000,
// perhaps with some rows left out.
bool CountsRows(std::span<const std::int64_t> values) {
  constexpr double kWidestStep = 12;
  constexpr double kFarFromZero = 10'000;
  const auto count = static_cast<double>(values.size());
  const auto low = static_cast<double>(values.front());
  const auto high = static_cast<double>(values.back());
  const double step = (high - low) / (count - 1);
  // The more rows are left out, the later the first one comes.
  const bool starts_near_zero = low >= 0 && low <= 2 + 8 * (step - 1);
  if (!starts_near_zero && low < kFarFromZero) return false;
  if (step < 1.2) return true;

  std::int64_t grid = 0;
  for (const std::int64_t value : values) grid = std::gcd(grid, value - values.front());
  const bool may_be_dates = step > 2 && StartsWithAYear(low) && StartsWithAYear(high);
  // Measurements would have about count / (2 x step) ties. With ten expected, the chance of none is
  // 1 in 20,000. An even grid has none by design.
  return step <= kWidestStep && count >= 20 * step && grid == 1 && !may_be_dates;
}

// Whether a column's name says that it is an id, as row_no, CustomerID and an empty name do.
bool IsNamedAsId(const Source& source, std::string_view name) {
  constexpr std::array kIdWords = {"id", "uid", "rowid",  "userid", "index", "idx",   "key",
                                   "no", "nr",  "number", "row",    "order", "serial"};
  constexpr std::array kOtherEndings = {"AID",   "BID",   "MID",   "OID",    "ACID",  "GRID",
                                        "FLUID", "LIPID", "SOLID", "LIQUID", "VALID", "COVID"};
  // The reader names a column by its position if its header is empty.
  const std::vector<std::string>& fields = source.fields;
  const bool unnamed = name == "1" && fields.size() > 1 && fields[0] == "1" && fields[1] != "2";
  if (unnamed || name.empty() || name.starts_with("Unnamed: 0")) return true;
  const std::string_view word = LastWord(name);
  const auto ends_word = [&](std::string_view ending) { return word.ends_with(ending); };
  return std::ranges::count(kIdWords, Folded(word)) > 0 ||
         (ends_word("ID") && std::ranges::none_of(kOtherEndings, ends_word));
}

}  // namespace

bool HasSerialNumbers(const ColumnEvidence& evidence) {
  constexpr std::size_t kFewestRows = 10;  // fewer may happen to have no repeats
  if (!evidence.numbers->unit.empty()) return false;
  const bool named_as_id = IsNamedAsId(evidence.table.source(), evidence.column.name);
  std::vector<std::int64_t> values =
      SortedWholes(*evidence.numbers, evidence.rows.weights.get(), !named_as_id);
  const std::size_t filled = values.size();
  if (filled < kFewestRows) return false;
  if (!named_as_id) return CountsRows(values);
  const std::size_t repeats = std::ranges::unique(values).size();
  return 10 * repeats <= filled;
}

}  // namespace lamella
