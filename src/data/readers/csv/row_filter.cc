#include "data/readers/csv/row_filter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

// Splits one line. The result is empty if the line ends a quoted field, or has a fault that the
// parser will report.
Record CellsOf(std::string_view line, Dialect dialect) try {
  CsvTokenizer tokenizer(line, dialect);
  tokenizer.NextRecord();
  return tokenizer.TakeFields();
} catch (const BadText&) {
  return {};
}

double NumberIn(std::string_view cell) {
  const auto value = ParseNumber(cell, DecimalMark::kPoint);
  return value ? *value : ParseNumber(cell, DecimalMark::kComma).value_or(0);
}

// Whether a record may be a summary such as Total or Average: it has numbers beside one new word,
// or beside no word and an empty cell.
bool MayBeSummary(const Record& record, const ColumnProfile& profile) {
  std::size_t words = 0;
  for (const std::string& cell : record) {
    const ColumnProfile::Type type = TypeOfCell(cell);
    if (type == ColumnProfile::Type::kDate) return false;
    if (type == ColumnProfile::Type::kText && !profile.IsMissing(cell) && ++words > 1) return false;
  }
  return !profile.HasKnownWord(record) && (words == 1 || CountFilled(record) < record.size());
}

}  // namespace

bool IsTotalsLabel(std::string_view cell) {
  constexpr std::array kWords = {"total",          "totals", "subtotal", "sum",   "summe", "gesamt",
                                 "gesamtergebnis", "totale", "totaal",   "итого", "合計",  "合计"};
  std::string text = Folded(cell);
  if (text.ends_with(':')) text.pop_back();
  return std::ranges::any_of(kWords, [&](const std::string& word) {
    return text == word || text.ends_with(" " + word) || text.starts_with(word + " (") ||
           text == word + " général";
  });
}

NonDataRowFilter::NonDataRowFilter(const SniffResult& sniffed, const ReadOptions& options,
                                   const ExpectedSchema& expected)
    : sniffed_(sniffed),
      on_(options.tidy && sniffed.top.fields > 1),
      fills_(options.fill),
      expects_further_headers_(expected.like && expected.like->has_further_headers) {}

void NonDataRowFilter::Begin(TextStream& text, bool keeps_every_row) {
  keeps_every_row_ = keeps_every_row;
  if (on_ && !keeps_every_row) AddUpSample();
  if (keeps_every_row && sniffed_.top.may_be_data && !expects_further_headers_) {
    headers_ = 1;
    return;
  }
  headers_ = sniffed_.top.headers.size();
  const std::size_t size = sniffed_.rows_start - sniffed_.header_end;
  if (size > 0) text.Skip(size, CountLines(text.Peek(size).substr(0, size)));
}

void NonDataRowFilter::AddUpSample() {
  for (const TextColumn& cells : sniffed_.sample) {
    ColumnSum& column = sums_.emplace_back();
    for (std::size_t row = 0; row < cells.codes.size(); ++row) {
      const double number = NumberIn(cells[row]);
      column.sum += number;
      column.second = std::max(column.second, std::min(column.largest, std::abs(number)));
      column.largest = std::max(column.largest, std::abs(number));
    }
  }
}

void NonDataRowFilter::Configure(RecordPlan& plan) const {
  plan.fills_short_rows = fills_;
  if (!on_) return;
  plan.headers = std::span(sniffed_.header_texts).first(headers_);
  plan.drops_empty_rows = !keeps_every_row_;
}

void NonDataRowFilter::Add(const ParsedBlock& block) {
  empty_rows_ += block.empty_rows.size();
  repeats_ += block.headers;
}

std::string_view NonDataRowFilter::WithoutEmptyRows(std::string_view text) const {
  if (keeps_every_row_) return text;
  const std::size_t last =
      text.find_last_not_of(std::string(" \t\r\n") + sniffed_.dialect.delimiter);
  return text.substr(0, last == std::string_view::npos ? 0 : AfterLineEnd(text, last));
}

// A footnote is words that fail the test for data, and that do not span the table. With the table's
// width it needs more to tell it from a row that lacks values: a word where none fits, or a colon
// as in "Source: us".
bool NonDataRowFilter::IsFootnote(const Record& record) const {
  const ColumnProfile& profile = sniffed_.profile;
  const auto is_missing = [&](const std::string& cell) { return profile.IsMissing(cell); };
  if (!profile.recognises_data() || profile.IsData(record) ||
      std::ranges::all_of(record, is_missing)) {
    return false;
  }
  const std::size_t fields = sniffed_.top.fields;
  if (record.size() < fields) return !fills_;
  if (!std::ranges::all_of(std::span(record).subspan(fields), &std::string::empty)) return true;
  const std::size_t filled = CountFilled(record);
  if (keeps_every_row_ || 2 * filled > profile.used_columns()) return false;
  return !profile.TypeMismatches(record).empty() || !profile.NewCategories(record).empty() ||
         (2 * filled < profile.used_columns() && record[0].find(':') != std::string::npos);
}

// A record holds totals if most of its numbers are the sums of the others in their columns, or if
// it has a word such as Total and a number large enough to be one. The sample may lack some rows,
// and may include subtotals and the record itself.
bool NonDataRowFilter::IsTotals(const Record& record) const {
  std::size_t numbers = 0;
  std::size_t exact = 0;
  bool large = false;
  for (std::size_t field = 0; field < std::min(record.size(), sums_.size()); ++field) {
    const double number = NumberIn(record[field]);
    const ColumnSum& column = sums_[field];
    numbers += number != 0 ? 1 : 0;
    if (std::abs(number) <= column.second) continue;
    exact += std::abs(column.sum - 2 * number) <= 1e-3 * std::abs(number) ? 1 : 0;
    large |= 4 * std::abs(number) >= std::abs(column.sum);
  }
  // One labelled sum may be chance.
  const bool beyond_chance = exact > 1 || CountFilled(record) == 1;
  return (sniffed_.sample_rows > 8 && 2 * exact > numbers && beyond_chance) ||
         (sniffed_.sample_rows > 2 && large && std::ranges::any_of(record, IsTotalsLabel));
}

// The footer is any footnotes, and any totals with the summaries below them, such as averages.
std::string_view NonDataRowFilter::WithoutFooter(std::string_view text) const {
  constexpr std::size_t kLongestFooter = 4096;  // in bytes, not counting its first line
  constexpr int kMostSummaries = 8;
  if (!on_) return text;
  int summaries = 0;
  std::string_view kept = text = WithoutEmptyRows(text);
  for (const std::size_t size = text.size();
       !text.empty() && size - text.size() < kLongestFooter;) {
    const std::size_t start = text.find_last_of("\r\n", text.find_last_not_of("\r\n")) + 1;
    const Record record = CellsOf(text.substr(start), sniffed_.dialect);
    const bool footnote = IsFootnote(record);
    if (!footnote && (keeps_every_row_ || summaries++ == kMostSummaries ||
                      !MayBeSummary(record, sniffed_.profile))) {
      break;
    }
    const bool starts_footer = footnote ? text.size() == kept.size() : IsTotals(record);
    const std::string_view above = text.substr(0, start);
    if (starts_footer && WholeRecords(above, sniffed_.dialect) != start) break;
    text = WithoutEmptyRows(above);
    if (starts_footer) kept = text;
  }
  return kept;
}

std::size_t NonDataRowFilter::AddFooter(std::string_view footer, std::size_t line) {
  std::size_t count = 0;
  for (CsvTokenizer rows(footer, sniffed_.dialect); rows.NextRecord();) {
    if (rows.TakeBlankLine()) continue;
    ++count;
    if (rows.TakeEmptyRow()) {
      ++empty_rows_;
      continue;
    }
    if (footers_++ == 0) {
      const std::string_view rest(rows.place(), footer.end());
      first_footer_ = fmt::format("line {}, {}", line + rows.lines(),
                                  Quoted(rest.substr(0, rest.find_first_of("\r\n"))));
    }
    rows.TakeFields();
  }
  return count;
}

Diagnostics NonDataRowFilter::Notes() const {
  Diagnostics notes;
  const auto note = [&](std::size_t count, std::string_view noun, const std::string& detail) {
    if (count == 0) return;
    notes.push_back(Note("rows-skipped", "passed over {}{}; --tidy no overrides that",
                         Count(count, noun), detail));
  };
  if (sniffed_.header_texts.size() > 1) {
    const std::string second = Quoted(sniffed_.header_texts[1]);
    note(headers_ - 1, "more header row", ", starting with " + second);
    if (headers_ == 1) {
      notes.push_back(Note(
          "possible-header",
          "answered the first row, {}, though it may be a header; remove it if it is", second));
    }
  }
  note(repeats_, "repeat", " of the header");
  note(empty_rows_, "empty row", "");
  note(footers_, "line", " of totals or notes below the table, starting with " + first_footer_);
  return notes;
}

}  // namespace lamella
