#include "data/tidier.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/strings.h"
#include "data/numbers.h"

namespace lamella {

namespace {

enum class Footer { kNone, kTotals, kSource, kOther };

// None if the line ends a quoted field, or has a fault for the parser to report.
Record CellsOf(std::string_view line, const Sniffed& sniffed) try {
  Record cells;
  Splitter splitter(line, sniffed.dialect);
  for (splitter.NextRecord(); splitter.HasField() && cells.size() < sniffed.fields;) {
    cells.emplace_back(splitter.TakeField());
  }
  return cells;
} catch (const BadText&) {
  return {};
}

double SizeOf(std::string_view cell) {
  const auto value = ParseNumber(cell, DecimalMark::kPoint);
  return std::abs(value ? *value : ParseNumber(cell, DecimalMark::kComma).value_or(NAN));
}

// Whether some number of the record is larger than all the others of its column.
bool HasSums(const Record& record, std::span<const TextColumn> sample) {
  for (std::size_t field = 0; field < record.size(); ++field) {
    const double size = SizeOf(record[field]);
    std::size_t rivals = 0;
    for (std::size_t row = 0; row < sample[field].codes.size(); ++row) {
      rivals += SizeOf(sample[field][row]) >= size ? 1 : 0;
    }
    if (size > 0 && rivals <= 1) return true;
  }
  return false;
}

// A footer has numbers and one word, which the sample has in no other row.
Footer FooterOf(const Record& record, std::span<const TextColumn> sample) {
  const auto is_word = [](const std::string& cell) {
    return ParseCell(cell, {}).kind == Parsed::Kind::kWord;
  };
  if (std::ranges::count_if(record, is_word) != 1) return Footer::kNone;
  const auto label = std::ranges::find_if(record, is_word);
  const TextColumn& column = sample[label - record.begin()];
  std::size_t count = 0;
  for (std::size_t row = 0; row < column.codes.size(); ++row) {
    count += column[row] == *label ? 1 : 0;
  }
  if (count > 1 || column.codes.size() <= 2) return Footer::kNone;
  if (NamesTotals(*label)) return HasSums(record, sample) ? Footer::kTotals : Footer::kNone;

  const std::string word = Folded(*label);
  const auto starts = [&](std::string_view start) { return word.starts_with(start); };
  const bool alone = std::ranges::count_if(record, &std::string::empty) + 1 == std::ssize(record);
  if (alone && std::ranges::any_of(std::array{"source:", "note:", "notes:"}, starts)) {
    return Footer::kSource;
  }
  const bool summary =
      std::ranges::any_of(std::array{"average", "mean", "median", "min", "max", "count"}, starts);
  return alone || summary ? Footer::kOther : Footer::kNone;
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

void Tidier::Instruct(RecordPlan& plan, bool keeps_empty_rows) const {
  if (!on_) return;
  plan.header = sniffed_.header_text;
  plan.drops_empty_rows = !keeps_empty_rows;
}

void Tidier::Add(const Slab& slab) {
  empty_rows_ += slab.empty_rows;
  headers_ += slab.headers;
}

std::string_view Tidier::WithoutEmptyRows(std::string_view text) const {
  const std::size_t last =
      text.find_last_not_of(std::string(" \t\r\n") + sniffed_.dialect.delimiter);
  if (last == std::string_view::npos) return text.substr(0, 0);
  const std::size_t end = text.find_first_of("\r\n", last);
  return text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

// Footers may follow the totals, such as averages and the source.
std::string_view Tidier::WithoutTail(std::string_view text) const {
  constexpr int kMostFooters = 8;
  if (!on_) return text;
  std::string_view kept = text = WithoutEmptyRows(text);
  for (int line = 0; line < kMostFooters && !text.empty(); ++line) {
    const std::size_t start = text.find_last_of("\r\n", text.find_last_not_of("\r\n")) + 1;
    const Footer footer = FooterOf(CellsOf(text.substr(start), sniffed_), sniffed_.sample);
    if (footer == Footer::kNone || WholeRecords(text.substr(0, start), sniffed_.dialect) != start) {
      break;
    }
    const bool last = text.size() == kept.size();
    text = WithoutEmptyRows(text.substr(0, start));
    if (footer == Footer::kTotals || (footer == Footer::kSource && last)) kept = text;
  }
  return kept;
}

void Tidier::AddTail(std::string_view tail) {
  has_totals_ = !WithoutEmptyRows(tail).empty();
  for (Splitter rows(tail, sniffed_.dialect); rows.NextRecord();) {
    if (!rows.TakeBlankLine() && rows.TakeEmptyRow()) ++empty_rows_;
    while (rows.HasField()) rows.TakeField();
  }
}

std::vector<std::string> Tidier::Notes() const {
  std::vector<std::string> notes;
  const auto note = [&](bool found, std::string_view rows) {
    if (found) notes.push_back(fmt::format("passed over {}; --tidy no overrides that", rows));
  };
  note(sniffed_.has_units, "a row of units below the header");
  note(headers_ > 0, Count(headers_, "repeat") + " of the header");
  note(empty_rows_ > 0, Count(empty_rows_, "empty row"));
  note(has_totals_, "the totals or notes below the table");
  return notes;
}

}  // namespace lamella
