#include "features/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "base/overloaded.h"
#include "base/strings.h"
#include "data/numbers.h"
#include "features/terms.h"

namespace lamella {
namespace {

using enum ColumnKind;

// With fewer rows than this, any column may happen to have no repeats.
constexpr std::size_t kManyLevels = 1000;
constexpr std::size_t kRowsToTellAnId = 10;

// Serial numbers are distinct whole numbers with few unused between them. Years, ages and other
// measures can look the same, so the run must also number the rows from 0 or 1, or be far from 0.
bool IsSerial(const NumberColumn& column, const Rows& rows, double low, double high) {
  constexpr double kFarFromZero = 10'000;
  const auto table_rows = static_cast<double>(column.values.size());
  const bool numbers_rows = low >= 0 && high <= table_rows;
  if (rows.size() < kRowsToTellAnId || high - low >= 2 * table_rows) return false;
  if (!numbers_rows && low < kFarFromZero) return false;
  std::vector<bool> seen(static_cast<std::size_t>(high - low) + 1);
  for (const std::size_t row : rows) {
    const double value = column.values[row];
    if (value != std::floor(value) || seen[static_cast<std::size_t>(value - low)]) return false;
    seen[static_cast<std::size_t>(value - low)] = true;
  }
  return true;
}

ColumnInfo SurveyNumbers(const NumberColumn& column, const Rows& rows, Verdict verdict) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  std::size_t gaps = 0;
  for (const std::size_t row : rows) {
    const double value = column.values[row];
    if (std::isfinite(value)) {
      low = std::min(low, value);
      high = std::max(high, value);
    } else {
      ++gaps;
    }
  }
  if (gaps == rows.size()) return {"", kEmpty, gaps, ""};
  if (gaps == 0 && low == high) return {"", kConstant, 0, ""};
  if (gaps == 0 && verdict == Verdict::kJudge && IsSerial(column, rows, low, high)) {
    return {"", kId, 0, "serial numbers"};
  }
  return {"", kNumber, gaps, fmt::format("{:.7g} to {:.7g}", low, high)};
}

// Roughly: those between spaces that start with no digit, and for a script without spaces, half its
// characters. So a date is not text.
std::size_t CountWords(std::string_view text) {
  std::size_t halves = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts = text[i] != ' ' && (i == 0 || text[i - 1] == ' ');
    if (starts && (text[i] < '+' || text[i] > '9')) halves += 2;
    if (IsUnspaced(FirstCharacter(text.substr(i)))) ++halves;
  }
  return halves / 2;
}

ColumnInfo SurveyText(const TextColumn& column, const NumberStyle& style, const Rows& rows,
                      Verdict verdict) {
  std::vector<std::uint32_t> counts(column.levels.size());
  for (const std::size_t row : rows) ++counts[column.codes[row]];
  std::size_t levels = 0;
  std::size_t distinct = 0;  // levels that are not gaps
  std::size_t gaps = 0;
  std::size_t words = 0;
  for (std::size_t level = 0; level < counts.size(); ++level) {
    if (counts[level] == 0) continue;
    ++levels;
    if (IsGap(column.levels[level], style.missing)) {
      gaps += counts[level];
    } else {
      ++distinct;
      words += CountWords(column.levels[level]);
    }
  }
  if (levels <= 1) return {"", distinct == 0 ? kEmpty : kConstant, gaps, ""};
  const std::size_t filled = rows.size() - gaps;
  const bool all_differ = distinct == filled && distinct >= kRowsToTellAnId;
  const bool most_differ = 2 * distinct > filled && distinct >= 3 * kRowsToTellAnId;
  const std::string variety = fmt::format("{} distinct in {}", distinct, Count(filled, "value"));
  const bool varied = all_differ || most_differ || distinct > kManyLevels;
  const bool sentences = distinct == filled && words >= 4 * distinct;
  if (verdict == Verdict::kText ||
      (verdict == Verdict::kJudge && (sentences || (varied && words >= 3 * distinct)))) {
    return {"", kText, gaps, variety};
  }
  if (verdict == Verdict::kJudge && (all_differ || most_differ)) return {"", kId, gaps, variety};
  return {"", kCategory, gaps, Count(levels, "level")};
}

}  // namespace

std::string_view Name(ColumnKind kind) {
  constexpr std::array kNames = {"number",   "category", "text",   "dense",  "sparse", "id",
                                 "constant", "empty",    "target", "weight", "group",  "ignored"};
  return kNames.at(static_cast<std::size_t>(kind));
}

ColumnInfo Survey(const Table& table, const Column& column, const Rows& rows, Verdict verdict) {
  ColumnInfo info = std::visit(
      Overloaded{
          [&](const NumberColumn&) {
            return SurveyNumbers(*AsNumbers(table, column), rows, verdict);
          },
          [&](const TextColumn& c) {
            const NumberStyle& style = table.source().habits.style;
            // It may have been taken for text only because of rows that do not count.
            const bool numbers = verdict == Verdict::kJudge && rows.weights &&
                                 Census::Of(c, style, rows.weights.get()).MostlyNumbers() &&
                                 !Census::Of(c, style).MostlyNumbers();
            return numbers ? SurveyNumbers(*AsNumbers(table, column), rows, verdict)
                           : SurveyText(c, style, rows, verdict);
          },
          [](const DenseColumn& c) {
            return ColumnInfo{"", kDense, 0, Count(c.width, "value") + " in each row"};
          },
          [&](const SparseColumn& c) {
            std::size_t entries = 0;
            for (const std::size_t row : rows) {
              for (std::size_t i = c.starts[row]; i < c.starts[row + 1]; ++i) {
                entries += c.values[i] != 0 ? 1 : 0;
              }
            }
            const double mean = static_cast<double>(entries) / static_cast<double>(rows.size());
            if (entries == 0) return ColumnInfo{"", kEmpty, 0, ""};
            return ColumnInfo{"", kSparse, 0, fmt::format("{:.1f} non-zeros in a row", mean)};
          }},
      column.cells);
  info.name = column.name;
  return info;
}

}  // namespace lamella
