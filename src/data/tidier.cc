#include "data/tidier.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/strings.h"
#include "data/numbers.h"

namespace lamella {

namespace {

// None if the line ends a quoted field, or has a fault for the parser to report.
Record CellsOf(std::string_view line, Dialect dialect) try {
  Record cells;
  Splitter splitter(line, dialect);
  for (splitter.NextRecord(); splitter.HasField() && cells.size() <= kMostFields;) {
    cells.emplace_back(splitter.TakeField());
  }
  return cells;
} catch (const BadText&) {
  return {};
}

double NumberIn(std::string_view cell) {
  const auto value = ParseNumber(cell, DecimalMark::kPoint);
  return value ? *value : ParseNumber(cell, DecimalMark::kComma).value_or(0);
}

// Whether some number of the record could be the sum of its column: it is the largest, and is a
// good part of a sum that may count it, and subtotals, again.
bool HasSum(const Record& record, std::span<const TextColumn> sample) {
  for (std::size_t field = 0; field < std::min(record.size(), sample.size()); ++field) {
    const double size = std::abs(NumberIn(record[field]));
    std::size_t rivals = 0;
    double sum = 0;
    for (std::size_t row = 0; row < sample[field].codes.size(); ++row) {
      const double number = NumberIn(sample[field][row]);
      rivals += std::abs(number) >= size ? 1 : 0;
      sum += number;
    }
    if (size > 0 && rivals <= 1 && 4 * size >= std::abs(sum)) return true;
  }
  return false;
}

// The word of a row such as Total or Average: its only one, which no other row has.
const std::string* SummaryLabel(const Record& record, const ColumnProfile& profile) {
  const auto is_word = [&](const std::string& cell) {
    return !profile.IsMissing(cell) && !IsNumber(cell);
  };
  if (std::ranges::count_if(record, is_word) != 1 || profile.HasKnownWord(record)) return nullptr;
  const std::string& word = *std::ranges::find_if(record, is_word);
  return TypeOfCell(word) == ColumnProfile::Type::kText ? &word : nullptr;
}

}  // namespace

bool NamesTotals(std::string_view cell) {
  constexpr std::array kWords = {"total",          "totals", "subtotal", "sum",   "summe", "gesamt",
                                 "gesamtergebnis", "totale", "totaal",   "итого", "合計",  "合计"};
  std::string text = Folded(cell);
  if (text.ends_with(':')) text.pop_back();
  return std::ranges::any_of(kWords, [&](const std::string& word) {
    return text == word || text.ends_with(" " + word) || text.starts_with(word + " (") ||
           text == word + " général";
  });
}

Tidier::Tidier(const Sniffed& sniffed, const ReadOptions& options, const Expected& expected)
    : sniffed_(sniffed),
      on_(options.tidy && sniffed.top.fields > 1),
      fills_(options.fill),
      expects_further_headers_(expected.like && expected.like->has_further_headers) {}

void Tidier::Begin(TextStream& text, bool keeps_every_row) {
  keeps_every_row_ = keeps_every_row;
  if (keeps_every_row && sniffed_.top.may_be_data && !expects_further_headers_) {
    headers_ = 1;
    return;
  }
  headers_ = sniffed_.top.headers.size();
  const std::size_t size = sniffed_.rows_start - sniffed_.header_end;
  if (size > 0) text.Skip(size, CountLines(text.Peek(size).substr(0, size)));
}

void Tidier::Instruct(RecordPlan& plan) const {
  plan.fills_short_rows = fills_;
  if (!on_) return;
  plan.headers = std::span(sniffed_.header_texts).first(headers_);
  plan.drops_empty_rows = !keeps_every_row_;
}

void Tidier::Add(const Slab& slab) {
  empty_rows_ += slab.empty_rows.size();
  repeats_ += slab.headers;
}

std::string_view Tidier::WithoutEmptyRows(std::string_view text) const {
  if (keeps_every_row_) return text;
  const std::size_t last =
      text.find_last_not_of(std::string(" \t\r\n") + sniffed_.dialect.delimiter);
  if (last == std::string_view::npos) return text.substr(0, 0);
  const std::size_t end = text.find_first_of("\r\n", last);
  return text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

// A footnote is words that fail the test for data, and that do not span the table.
bool Tidier::IsFootnote(const Record& record) const {
  const ColumnProfile& profile = sniffed_.profile;
  const auto is_missing = [&](const std::string& cell) { return profile.IsMissing(cell); };
  if (!profile.recognises_data() || profile.IsData(record) ||
      std::ranges::all_of(record, is_missing)) {
    return false;
  }
  const std::size_t fields = sniffed_.top.fields;
  if (record.size() < fields) return !fills_;
  if (!std::ranges::all_of(std::span(record).subspan(fields), &std::string::empty)) return true;
  return !keeps_every_row_ && 2 * CountFilled(record) <= profile.used_columns();
}

// The tail is any footnotes, and totals with the summaries below them, such as averages.
std::string_view Tidier::WithoutTail(std::string_view text) const {
  constexpr int kMostFooters = 30;
  if (!on_) return text;
  std::string_view kept = text = WithoutEmptyRows(text);
  for (int line = 0; line < kMostFooters && !text.empty(); ++line) {
    const std::size_t start = text.find_last_of("\r\n", text.find_last_not_of("\r\n")) + 1;
    const Record record = CellsOf(text.substr(start), sniffed_.dialect);
    const bool footnote = IsFootnote(record);
    const std::string* label = keeps_every_row_ ? nullptr : SummaryLabel(record, sniffed_.profile);
    if (!footnote && label == nullptr) break;
    const bool starts_tail = footnote ? text.size() == kept.size()
                                      : sniffed_.sample_rows > 2 && NamesTotals(*label) &&
                                            HasSum(record, sniffed_.sample);
    const std::string_view above = text.substr(0, start);
    if (starts_tail && WholeRecords(above, sniffed_.dialect) != start) break;
    text = WithoutEmptyRows(above);
    if (starts_tail) kept = text;
  }
  return kept;
}

std::size_t Tidier::AddTail(std::string_view tail, std::size_t line) {
  std::size_t count = 0;
  for (Splitter rows(tail, sniffed_.dialect); rows.NextRecord();) {
    if (rows.TakeBlankLine()) continue;
    ++count;
    if (rows.TakeEmptyRow()) {
      ++empty_rows_;
      continue;
    }
    if (footers_++ == 0) {
      const std::string_view rest(rows.place(), tail.end());
      first_footer_ = fmt::format("line {}, {}", line + rows.lines(),
                                  Quoted(rest.substr(0, rest.find_first_of("\r\n"))));
    }
    while (rows.HasField()) rows.TakeField();
  }
  return count;
}

std::vector<std::string> Tidier::Notes() const {
  std::vector<std::string> notes;
  const auto note = [&](std::size_t count, std::string_view noun, const std::string& detail) {
    if (count == 0) return;
    notes.push_back(
        fmt::format("passed over {}{}; --tidy no overrides that", Count(count, noun), detail));
  };
  if (sniffed_.header_texts.size() > 1) {
    const std::string second = Quoted(sniffed_.header_texts[1]);
    note(headers_ - 1, "more header row", ", starting with " + second);
    if (headers_ == 1) {
      notes.push_back(fmt::format(
          "answered the first row, {}, though it may be a header; remove it if it is", second));
    }
  }
  note(repeats_, "repeat", " of the header");
  note(empty_rows_, "empty row", "");
  note(footers_, "line", " of totals or notes below the table, starting with " + first_footer_);
  return notes;
}

}  // namespace lamella
