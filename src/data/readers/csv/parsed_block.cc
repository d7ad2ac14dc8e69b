#include "data/readers/csv/parsed_block.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "data/parse/codes.h"
#include "data/parse/units.h"

namespace lamella {
namespace {

// Whether a record of several lines is really separate rows. Two stray quotes, such as inch marks,
// turn all the rows between them into one valid quoted field.
bool IsRowsWithoutQuotes(std::string_view record, const RecordPlan& plan) {
  if (plan.numbers == 0 && plan.fields.size() < 4) return false;  // too little to tell by
  CsvTokenizer lines(record, {plan.dialect.delimiter, false});
  while (lines.NextRecord()) {
    bool has_number = plan.numbers == 0;
    for (const RecordPlan::Field& field : plan.fields) {
      if (!lines.HasField()) return false;
      const std::string_view text = lines.TakeField();
      if (field.mode != ReadMode::kNumber) continue;
      const ParsedCell::Kind kind = ParseCell(text, field.style).kind;
      if (kind == ParsedCell::Kind::kWord) return false;
      has_number = has_number || kind == ParsedCell::Kind::kNumber;
    }
    if (lines.HasField() || !has_number) return false;
  }
  return true;
}

// A quick test of whether the number at `text` may be zero-padded or too long, which nearly all
// numbers fail.
bool MayBeCode(const char* text, double value) {
  // Whether a number starts with 0 is often unpredictable, so that must not take a branch.
  const int padded = static_cast<int>(text[0] == '0') & static_cast<int>(IsDigit(text[1]));
  return padded != 0 || std::abs(value) >= kLargestExactWhole;
}

// Remembers the spelling of a whole number. `taken` is the number and whatever ends its field.
void KeepIfWhole(std::string_view taken, double value, std::size_t column, ParsedBlock& block) {
  const std::string_view digits = taken.substr(0, taken.find_first_not_of("-0123456789"));
  if (std::ranges::any_of(taken.substr(digits.size()), IsDigit)) return;
  block.odd.push_back({block.lines.size() - 1, column, digits, {ParsedCell::Kind::kNumber, value}});
}

bool IsOdd(std::string_view text, const ParsedCell& cell, const NumberStyle& style) {
  if (cell.kind != ParsedCell::Kind::kNumber) return cell.kind != ParsedCell::Kind::kMissing;
  if (cell.is_bound || IsZeroPadded(text) || std::abs(cell.value) >= kLargestExactWhole) {
    return true;
  }
  if (style.decimal != DecimalMark::kComma && IsCommaPair(text)) return true;
  if (!style.unit.empty() || (IsDigit(text.front()) && IsDigit(text.back()))) return false;
  const std::optional<NumberWithUnit> split = SplitUnit(text);
  return split && !split->unit.empty();
}

void ParseRecord(const RecordPlan& plan, CsvTokenizer& tokenizer, ParsedBlock& block) {
  const char* start = tokenizer.place();
  std::size_t count = 0;
  std::size_t column = 0;
  for (; count < plan.fields.size() && tokenizer.HasField(); ++count) {
    const RecordPlan::Field& field = plan.fields[count];
    const char* place = tokenizer.place();
    if (double value = 0; field.bare_mark != 0 && tokenizer.TakeNumber(field.bare_mark, value)) {
      block.numbers.push_back(value);
      if (MayBeCode(place, value)) KeepIfWhole({place, tokenizer.place()}, value, column, block);
      ++column;
      continue;
    }
    const std::string_view text = tokenizer.TakeField();
    if (field.mode == ReadMode::kSkip) continue;
    if (field.mode == ReadMode::kText) {
      block.words.push_back(text);
    } else {
      const ParsedCell cell = ParseCell(text, field.style);
      block.numbers.push_back(cell.value);
      if (IsOdd(text, cell, field.style)) {
        block.odd.push_back({block.lines.size() - 1, column, text, cell});
      }
    }
    ++column;
  }
  bool ragged = count < plan.fields.size();
  for (; tokenizer.HasField(); ++count) ragged |= !tokenizer.TakeField().empty();
  if (!ragged) return;
  const bool is_short = count < plan.fields.size();
  if (is_short && plan.fills_short_rows) {
    block.numbers.resize(block.lines.size() * plan.numbers, NAN);
    block.words.resize(block.lines.size() * plan.words);
    return;
  }
  throw BadText{
      start,
      MakeMessage("this row has {}, but the {} has {}; mend the row, {}or give "
                  "--delimiter or --skip if the file is not {}",
                  Count(count, "field"), plan.source->habits.has_header ? "header" : "first row",
                  plan.fields.size(),
                  is_short ? "add --fill yes if its last values are missing, " : "",
                  plan.source->description)};
}

}  // namespace

void RecordPlan::Add(ReadMode mode, const NumberStyle& style) {
  const char mark = style.decimal == DecimalMark::kComma ? ',' : '.';
  const bool bare = mode == ReadMode::kNumber && style.missing.empty() &&
                    (style.decimal || !style.doubts_point) && mark != dialect.delimiter;
  fields.push_back({mode, style, bare ? mark : '\0'});
  numbers += mode == ReadMode::kNumber ? 1 : 0;
  words += mode == ReadMode::kText ? 1 : 0;
}

void ParsedBlock::Parse(const RecordPlan& plan) {
  RequireUtf8(text);
  numbers.clear();
  words.clear();
  lines.clear();
  odd.clear();
  empty_rows.clear();
  headers = 0;
  CsvTokenizer& records = tokenizer.emplace(text, plan.dialect);
  while (records.NextRecord()) {
    // With only one column, a blank line is a row with a missing value.
    if (plan.fields.size() > 1 && records.TakeBlankLine()) continue;
    if (plan.drops_empty_rows && records.TakeEmptyRow()) {
      empty_rows.push_back(lines.size());
      continue;
    }
    if (std::ranges::any_of(plan.headers,
                            [&](const auto& line) { return records.TakeLine(line); })) {
      ++headers;
      continue;
    }
    const char* start = records.place();
    lines.push_back(records.lines());
    ParseRecord(plan, records, *this);
    const bool spans_lines = records.lines() > lines.back() + 1;
    if (spans_lines && plan.quotes_guessed && IsRowsWithoutQuotes({start, records.place()}, plan)) {
      throw BadText{start,
                    "a quoted field runs on from here over lines that each look like a row; add "
                    "--quotes no if quotes are plain text in this file, or --quotes yes if that "
                    "is one field"};
    }
  }
}

// Whether the column stays numeric. A few stray words are the usual case, which this decides
// without formatting the whole column as text.
bool OddCells::LeaveNumbers(const NumberColumn& column, const NumberStyle& style) const {
  CellCounts cell_counts = CellCounts::Of(cells_, style);
  if (cell_counts.NeedsSpellings()) return false;
  std::set<double> distinct;
  cell_counts.numbers.cells = column.ambiguous.count;
  for (std::size_t row = 0; row < column.values.size(); ++row) {
    if (std::isnan(column.values[row])) continue;
    ++cell_counts.numbers.cells;
    if (distinct.size() <= CellCounts::kFewNumbers) distinct.insert(column.values[row]);
  }
  cell_counts.numbers.distinct += distinct.size();
  return cell_counts.MostlyNumbers();
}

std::optional<TextColumn> OddCells::RestoreText(const NumberColumn& column,
                                                const NumberStyle& style) const {
  if (rows_.size() == 0 || LeaveNumbers(column, style)) return std::nullopt;
  TextColumn text;
  for (std::size_t row = 0, next = 0; row < column.values.size(); ++row) {
    if (next < rows_.size() && rows_[next] == row) {
      text.Add(cells_[next++]);
      continue;
    }
    std::string cell = NumberToString(column.values[row]);
    if (style.decimal == DecimalMark::kComma) std::ranges::replace(cell, '.', ',');
    text.Add(cell);
  }
  return text;
}

}  // namespace lamella
