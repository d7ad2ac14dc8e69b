#include "data/header.h"

#include <algorithm>

#include <optional>
#include <set>

#include "base/strings.h"
#include "data/numbers.h"

namespace lamella {
namespace {

bool IsNumber(const std::string& cell) {
  return ParseNumber(cell, DecimalMark::kPoint) || ParseNumber(cell, DecimalMark::kComma);
}

// The numbers of a record, if there are several and they rise in equal steps.
std::vector<double> EvenSteps(const Record& record) {
  std::vector<double> steps;
  for (const std::string& cell : record) {
    const std::optional<double> value = ParseNumber(cell, DecimalMark::kPoint);
    if (!value) continue;
    steps.push_back(*value);
    const std::size_t n = steps.size();
    if (n >= 2 && (steps[1] <= steps[0] || steps[n - 1] - steps[n - 2] != steps[1] - steps[0])) {
      return {};
    }
  }
  return steps.size() >= 2 ? steps : std::vector<double>();
}

// How the cells of a first record compare with those below them.
struct Evidence {
  std::size_t numbers = 0;
  std::size_t fractions = 0;    // numbers that are not whole
  std::size_t new_numbers = 0;  // that do not recur
  std::size_t new_words = 0;
  std::size_t old_words = 0;
  std::size_t above_numbers = 0;  // new words that top a column of numbers

  Evidence(const Record& first, std::span<const Record> rest) {
    for (std::size_t field = 0; field < first.size(); ++field) {
      const std::string& cell = first[field];
      if (IsGap(cell)) continue;
      std::size_t filled = 0;
      std::size_t numeric = 0;
      bool recurs = false;
      for (const Record& record : rest) {
        if (field >= record.size() || IsGap(record[field])) continue;
        ++filled;
        numeric += static_cast<int>(IsNumber(record[field]));
        recurs = recurs || record[field] == cell;
      }
      if (IsNumber(cell)) {
        ++numbers;
        fractions += static_cast<int>(cell.find_first_of(".,") != std::string::npos);
        new_numbers += static_cast<int>(!recurs);
      } else {
        ++(recurs ? old_words : new_words);
        above_numbers += static_cast<int>(!recurs && numeric > 0 && 10 * numeric >= 9 * filled);
      }
    }
  }
};

// Those that could be a position do not count.
std::size_t CountNames(const Record& record, std::span<const std::string> names) {
  std::set<std::string> expected;
  for (const std::string& name : names) {
    const std::optional<double> position = ParseNumber(name, DecimalMark::kPoint);
    if (!position || *position > static_cast<double>(record.size())) expected.insert(Folded(name));
  }
  return std::ranges::count_if(
      record, [&](const std::string& cell) { return expected.erase(Folded(cell)) > 0; });
}

std::size_t CountFilled(const Record& record) {
  return record.size() - std::ranges::count_if(record, &std::string::empty);
}

// A title holds words, and far fewer cells than the table has columns that are not empty.
bool IsTitle(const Record& record, std::size_t fields, std::size_t columns) {
  const std::size_t filled = CountFilled(record);
  if (filled == 0) return true;
  if (record.size() != fields && record[0].starts_with('#')) return true;
  if (fields == 1 || (record[0].empty() && filled > 1) || std::ranges::any_of(record, IsNumber)) {
    return false;
  }
  return record.size() == 1 || 2 * filled < columns;
}

// A record soon after `first` that has names which that lacks, and is fuller than any before it.
std::optional<std::size_t> HeaderByNames(std::span<const Record> records, std::size_t first,
                                         std::size_t fields, std::span<const std::string> names) {
  constexpr std::size_t kMostTitles = 30;
  if (first >= records.size() || names.empty() || CountNames(records[first], names) > 0) {
    return std::nullopt;
  }
  std::size_t fullest = 0;
  for (std::size_t i = first; i + 1 < std::min(records.size(), first + kMostTitles); ++i) {
    if (records[i].size() != fields) continue;
    const std::size_t filled = CountFilled(records[i]);
    if ((filled > fullest || fields == 1) && CountNames(records[i], names) > 0 &&
        Evidence(records[i], records.subspan(i + 1)).old_words == 0) {
      return i;
    }
    fullest = std::max(fullest, filled);
  }
  return std::nullopt;
}

bool LooksLikeHeader(const Record& first, std::span<const Record> rest,
                     std::span<const std::string> names) {
  if (CountNames(first, names) > 0) return true;

  const Evidence cells(first, rest);
  if (cells.above_numbers > cells.fractions) return true;
  if (cells.old_words > 0) return false;
  if (cells.numbers == 0) return true;
  // Names may be numbers: years or wavelengths beside a word, or pandas' own 0, 1, 2, ...
  const std::vector<double> steps = EvenSteps(first);
  if (steps.empty() || rest.size() < 3) return false;
  if (steps.size() > 2 && !EvenSteps(rest[0]).empty()) return false;
  const bool from_pandas = steps[0] == 0 && steps[1] == 1;
  if (cells.new_words > 0) return from_pandas || steps.size() >= 3;
  return from_pandas && steps.size() >= (cells.new_numbers > 0 ? 3 : 5);
}

}  // namespace

std::size_t CountTitles(std::span<const Record> records, std::size_t fields,
                        const Expected& expected) {
  std::vector<bool> used(fields);
  for (const Record& record : records) {
    for (std::size_t i = 0; i < std::min(fields, record.size()); ++i) {
      used[i] = used[i] || !record[i].empty();
    }
  }
  const std::size_t columns = std::ranges::count(used, true);
  std::size_t titles = 0;
  while (titles + 1 < records.size() && IsTitle(records[titles], fields, columns)) ++titles;
  return HeaderByNames(records, titles, fields, expected.names).value_or(titles);
}

bool IsUnits(const Record& first, std::span<const Record> rest) {
  constexpr std::size_t kFewestRows = 3;
  if (first.size() < 2 || rest.size() < kFewestRows) return false;
  const auto is_digits = [](const std::string& cell) {
    return cell.find_first_of("0123456789") == 0 && !cell.starts_with("1/");
  };
  // Such as unknown, which a row of data may have in place of one number.
  const auto is_long_word = [](const std::string& cell) {
    return cell.size() > 4 &&
           std::ranges::all_of(cell, [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; });
  };
  const Evidence cells(first, rest);
  if (std::ranges::any_of(first, is_digits) ||
      (cells.above_numbers < 2 && std::ranges::any_of(first, is_long_word))) {
    return false;
  }
  return cells.numbers + cells.old_words == 0 && 2 * cells.above_numbers > cells.new_words;
}

bool IsHeader(const Record& first, std::span<const Record> rest, const Expected& expected) {
  if (!expected.like) return LooksLikeHeader(first, rest, expected.names);
  if (expected.like->has_header) return true;
  // Where none is expected, only words all along a row above numbers make one.
  const auto is_word = [](const std::string& cell) { return !IsGap(cell) && !IsNumber(cell); };
  return !rest.empty() && first.size() > 1 && std::ranges::all_of(first, is_word) &&
         std::ranges::any_of(rest[0], IsNumber);
}

}  // namespace lamella
