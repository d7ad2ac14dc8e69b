#include "features/infer/infer_column.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <optional>
#include <vector>

#include "base/aligned.h"
#include "base/overloaded.h"
#include "base/strings.h"
#include "data/parse/codes.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"
#include "features/categories/spellings.h"
#include "features/encoders/image.h"
#include "features/encoders/symbols.h"
#include "features/encoders/terms.h"
#include "features/infer/serial_numbers.h"
#include "features/temporal/calendar.h"

namespace lamella {
namespace {

using enum ColumnKind;

constexpr std::size_t kManyLevels = 1000;

ColumnStats ExtentOf(const NumberColumn& column, const Rows& rows) {
  ColumnStats extent;
  extent.Add(column, rows.indices);
  return extent;
}

std::optional<ColumnInfo> IfIdle(const ColumnStats& extent) {
  if (extent.low > extent.high) return ColumnInfo{"", kEmpty, extent.gaps, ""};
  if (extent.gaps == 0 && extent.low == extent.high) return ColumnInfo{"", kConstant, 0, ""};
  return std::nullopt;
}

ColumnInfo SurveyDates(const Table& table, const Column& column, const Rows& rows) {
  const DateForm form = FormOfDates(table, column);
  const ColumnStats extent = ExtentOf(ReadDates(table, column, form), rows);
  if (const std::optional<ColumnInfo> idle = IfIdle(extent)) return *idle;
  return {"", kDate, extent.gaps,
          fmt::format("{} to {}", SpelledMoment(extent.low, form.has_dates),
                      SpelledMoment(extent.high, form.has_dates))};
}

// Such as 20240131, in every row that has a value.
bool IsCompactDates(const NumberColumn& column, const ColumnStats& extent) {
  if (extent.low < 1900'01'01 || extent.high > 2100'12'31) return false;
  for (std::size_t row = 0; row < column.values.size(); ++row) {
    const double value = column.values[row];
    if (!std::isnan(value) && !ParseTimestamp(NumberToString(value), DateOrder::kYearFirst))
      return false;
  }
  return true;
}

ColumnInfo SurveyNumbers(const Table& table, const Column& column, const Rows& rows,
                         Verdict verdict, const std::optional<ColumnStats>& known) {
  const auto numbers = AsNumbers(table, column);
  const ColumnStats extent = known ? *known : ExtentOf(*numbers, rows);
  if (const std::optional<ColumnInfo> idle = IfIdle(extent)) return *idle;
  if (verdict == Verdict::kJudge) {
    if (IsCompactDates(*numbers, extent)) return SurveyDates(table, column, rows);
    if (HasSerialNumbers(*numbers, rows.weights.get(), IsNamedAsId(table.source(), column.name))) {
      return {"", kId, extent.gaps, "serial numbers"};
    }
  }
  const std::string unit = numbers->unit.empty() || numbers->unit == "%" ? "" : " " + numbers->unit;
  return {"", kNumber, extent.gaps,
          fmt::format("{:.7g} to {:.7g}{}", extent.low, extent.high, unit)};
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

// Of the spellings that some rows have.
struct Variety {
  std::size_t levels = 0;
  std::size_t distinct = 0;  // levels that are not gaps
  std::size_t words = 0;     // in those
  std::size_t gaps = 0;      // rows
  std::size_t singles = 0;   // levels that only one row has
  std::size_t filled = 0;    // rows

  template <class Counts>
  Variety(const Dictionary& spellings, const Counts& counts, const NumberStyle& style) {
    for (std::size_t level = 0; level < counts.size(); ++level) {
      if (counts[level] == 0) continue;
      ++levels;
      if (IsMissingValue(spellings[level], style.missing)) {
        gaps += counts[level];
      } else {
        ++distinct;
        filled += counts[level];
        singles += counts[level] == 1 ? 1 : 0;
        words += CountWords(spellings[level]);
      }
    }
  }
};

ColumnInfo SurveyText(const Table& table, const Column& whole, const Rows& rows, Verdict verdict) {
  const auto& column = std::get<TextColumn>(whole.cells);
  const NumberStyle& style = table.source().habits.style;
  std::vector<std::uint32_t> counts(column.levels.size());
  for (const std::size_t row : rows) ++counts[column.codes[row]];
  const bool judge = verdict == Verdict::kJudge;
  if (judge ? VoteOfDates(column, style, counts).has_value() : verdict == Verdict::kDates) {
    return SurveyDates(table, whole, rows);
  }
  const Variety own(column.levels, counts, style);
  const std::size_t gaps = own.gaps;
  if (own.distinct > 0 &&
      (judge ? HoldsImages(table, column, rows) : verdict == Verdict::kImages)) {
    return {"", kImage, gaps, Count(own.distinct, "file")};
  }
  if (own.levels <= 1) return {"", own.distinct == 0 ? kEmpty : kConstant, gaps, ""};

  // All of the table's rows decide what is an id, so that every fit and fold agrees.
  const Variety all =
      rows.size() == table.rows()
          ? own
          : Variety(column.levels, CountCategories(column, rows.weights.get()), style);
  const std::size_t distinct = all.distinct;
  const std::size_t filled = all.filled;
  const bool most_differ = MostDiffer(distinct, filled);
  const bool varied = most_differ || distinct > kManyLevels;
  if (judge ? varied : verdict == Verdict::kSymbols) {
    const SymbolsEncoder rule = SymbolsEncoder::Fit(column, rows, style);
    if (judge ? rule.IsLikeASequence() : !rule.alphabet.empty()) {
      return {"", kSymbols, gaps, fmt::format("{} of {}", rule.length, rule.alphabet)};
    }
  }
  const std::string variety =
      fmt::format("{} distinct in {}", own.distinct, Count(own.filled, "value"));
  const bool sentences =
      (distinct == filled && all.words >= 4 * distinct) || (varied && all.words >= 3 * distinct);
  if (judge ? sentences : verdict == Verdict::kText) return {"", kText, gaps, variety};
  if (judge && most_differ) return {"", kId, gaps, variety};
  // Remarks that are each in one row, beside a few common ones. A category would store them all.
  if (judge && MostAreSingles(all.singles, distinct)) {
    return {"", kText, gaps, variety};
  }
  const std::vector<double> weights(counts.begin(), counts.end());
  const std::size_t merged =
      MergeSpellings(column.levels, weights, table.source().habits.merge_spellings).size();
  return {"", merged > 1 ? kCategory : kConstant, gaps, Count(merged, "level")};
}

}  // namespace

std::string_view Name(ColumnKind kind) {
  constexpr std::array kNames = {"number", "category",   "date",     "symbols", "text",
                                 "image",  "dense",      "sparse",   "id",      "constant",
                                 "empty",  "unselected", "target",   "weight",  "group",
                                 "slope",  "time",       "sequence", "past",    "ignored"};
  return kNames.at(static_cast<std::size_t>(kind));
}

void ColumnStats::Add(const NumberColumn& column, std::span<const std::uint32_t> rows) {
  ColumnStats own = *this;  // in registers
  for (const std::size_t row : rows) {
    const double value = column.values[row];
    if (std::isfinite(value)) {
      own.low = std::min(own.low, value);
      own.high = std::max(own.high, value);
    } else {
      ++own.gaps;
    }
  }
  *this = own;
}

std::vector<std::optional<ColumnStats>> ComputeColumnStats(const Table& table, const Rows& rows,
                                                           ThreadPool& pool) {
  constexpr std::size_t kBlockRows = 256;
  constexpr std::size_t kRowsBetweenPolls = 1 << 18;
  constexpr std::size_t kMostTogether = 64;
  const std::span<const Column> columns = table.columns();
  std::vector<std::optional<ColumnStats>> extents(columns.size());
  const std::size_t groups = RoundUp(columns.size() / kMostTogether + 1, pool.size());
  const auto add = [&](IndexRange own, std::size_t first, std::size_t end) {
    for (; first < end; first += kBlockRows) {
      const auto block = std::span(rows.indices).subspan(first, std::min(kBlockRows, end - first));
      for (std::size_t i = own.begin; i < own.end; ++i) {
        const auto* numbers = std::get_if<NumberColumn>(&columns[i].cells);
        if (numbers == nullptr) continue;
        (extents[i] ? *extents[i] : extents[i].emplace()).Add(*numbers, block);
      }
    }
  };
  for (std::size_t first = 0; first < rows.size(); first += kRowsBetweenPolls) {
    pool.ForEach(groups, [&](std::size_t group) {
      add(IndexRange::Even(columns.size(), group, groups), first,
          std::min(first + kRowsBetweenPolls, rows.size()));
    });
  }
  return extents;
}

ColumnInfo InferColumn(const Table& table, const Column& column, const Rows& rows, Verdict verdict,
                       const std::optional<ColumnStats>& extent) {
  ColumnInfo info = std::visit(
      Overloaded{
          [&](const NumberColumn&) { return SurveyNumbers(table, column, rows, verdict, extent); },
          [&](const TextColumn& c) {
            // A reader has judged all the rows, but some may not count. Others have not judged it.
            const Source& source = table.source();
            const bool open = verdict == Verdict::kJudge &&
                              (rows.weights || !source.IsFile() ||
                               std::ranges::count(source.unjudged, column.name) > 0);
            const CellCounts census =
                open ? CellCounts::Of(c, table.source().habits.style, rows.weights.get())
                     : CellCounts();
            const bool numbers = census.numbers.cells > 0 && census.MostlyNumbers();
            return numbers ? SurveyNumbers(table, column, rows, verdict, std::nullopt)
                           : SurveyText(table, column, rows, verdict);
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
