// Reads a delimited table. A chunk of text is cut into slabs at the ends of records; threads parse
// one slab each, and then share out the columns to append what was parsed.

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/formats.h"
#include "data/numbers.h"
#include "data/odd_cells.h"
#include "data/sniffer.h"
#include "data/splitter.h"

namespace lamella {
namespace {

constexpr std::size_t kSlabBytes = std::size_t{256} << 10;
constexpr std::size_t kMostSlabs = 32;
constexpr std::size_t kMostFields = 1'000'000;

// The parsed records of one stretch of text.
struct Slab {
  struct Odd {  // a cell of a number column that is no number and no gap
    std::size_t row;
    std::size_t column;
    std::string_view text;
    bool ambiguous;
  };

  std::string_view text;
  std::optional<Splitter> splitter;     // owns the text of fields that had doubled quotes
  std::vector<double> numbers;          // rows x number columns
  std::vector<std::string_view> words;  // rows x text columns
  std::vector<std::size_t> lines;       // of each row, counted from the slab's start
  std::vector<Odd> odd;
};

Habits HabitsOf(const Sniffed& sniffed, const ReadOptions& options, const Expected& expected) {
  Habits habits{sniffed.dialect.delimiter,
                sniffed.header.has_value(),
                {options.decimal ? options.decimal : sniffed.decimal, options.missing}};
  habits.style.doubts_point = habits.delimiter == ';';
  if (!expected.like) return habits;
  const NumberStyle& known = expected.like->style;
  habits.style.missing.insert(habits.style.missing.end(), known.missing.begin(),
                              known.missing.end());
  const bool alike = habits.delimiter == expected.like->delimiter || sniffed.fields == 1;
  if (alike && !habits.style.decimal) habits.style.decimal = known.decimal;
  return habits;
}

std::string Describe(const Habits& habits, Dialect dialect) {
  const auto separator = [](char delimiter) -> std::string {
    if (delimiter == ',') return "comma";
    if (delimiter == ';') return "semicolon";
    if (delimiter == '\t') return "tab";
    return delimiter == ' ' ? "space" : Quoted({&delimiter, 1});
  };
  return fmt::format("{}-separated, {}{}{}", separator(dialect.delimiter),
                     habits.has_header ? "with a header" : "no header",
                     dialect.quotes ? "" : ", no quoting",
                     habits.style.decimal == DecimalMark::kComma ? ", decimal commas" : "");
}

// A column without a name takes its position, and a repeated name takes a number.
std::vector<std::string> FieldNames(const Sniffed& sniffed, std::vector<std::string>& notes) {
  const Record given = sniffed.header.value_or(Record(sniffed.fields));
  std::set<std::string> taken(given.begin(), given.end());
  std::set<std::string> seen;
  std::vector<std::string> names;
  for (const std::string& name : given) {
    if (!name.empty() && seen.insert(name).second) {
      names.push_back(name);
      continue;
    }
    const std::string position = std::to_string(names.size() + 1);
    std::string unique = name.empty() ? position : fmt::format("{}_{}", name, position);
    while (!taken.insert(unique).second) unique += '_';
    if (!name.empty()) {
      notes.push_back(fmt::format("the header repeats {}; column {} is named {}", Quoted(name),
                                  position, Quoted(unique)));
    }
    names.push_back(unique);
  }
  return names;
}

class DelimitedReader : public Reader {
 public:
  DelimitedReader(TextStream text, const ReadOptions& options, const Expected& expected)
      : text_(std::move(text)), doubts_quotes_(!options.quotes) {
    std::string_view start;
    // A very wide table needs a longer look to show a few rows.
    for (std::size_t size = kSniffedBytes; size <= 2 * kLongestRecord; size *= 4) {
      start = text_.Peek(size);
      try {
        RequireUtf8(start);
      } catch (const BadText& fault) {
        text_.Fail(fault);
      }
      sniffed_ = Sniff(start, text_.complete(), options, expected);
      if (text_.complete() || sniffed_.sample_rows >= 4) break;
    }
    const std::string& file = text_.bytes().name();
    if (sniffed_.fields > kMostFields) Fail("{} has more than {} columns", file, kMostFields);
    text_.Skip(sniffed_.rows_start, CountLines(start.substr(0, sniffed_.rows_start)));
    if (sniffed_.fields == 0) FailForLackOfRecords();

    source_.habits = HabitsOf(sniffed_, options, expected);
    source_.description = Describe(source_.habits, sniffed_.dialect);
    source_.fields = FieldNames(sniffed_, source_.notes);
    for (const std::optional<DecimalMark>& own : sniffed_.decimals) {
      styles_.push_back(source_.habits.style);
      if (own) styles_.back().decimal = own;
    }
    if (sniffed_.title_lines > 0) {
      source_.notes.push_back(fmt::format("skipped {} above the table; --skip overrides that",
                                          Count(sniffed_.title_lines, "title line")));
    }
  }

 private:
  struct Target {  // of one column of the table
    std::size_t field;
    bool numbers;
    std::size_t slot;   // among a slab's columns of the same kind
    OddCells odd = {};  // if the column's kind is still open
  };

  // The file is empty, or else its first record has a broken quote.
  [[noreturn]] void FailForLackOfRecords() {
    try {
      Splitter splitter(text_.Peek(kSniffedBytes), sniffed_.dialect);
      for (splitter.NextRecord(); splitter.HasField();) splitter.TakeField();
    } catch (const BadText& fault) {
      text_.Fail(fault);
    }
    Fail("{} is empty", text_.bytes().name());
  }

  // Parsing numbers at once is faster and smaller than keeping their text, so the sample decides.
  // Settle mends a wrong guess.
  [[nodiscard]] bool SampleHasNumbers(std::size_t field, Reading reading) const {
    const Census census = Census::Of(sniffed_.sample[field], styles_[field]);
    if (reading == Reading::kLabel)
      return census.words.cells == 0 && census.numbers.distinct > kMostNumbersAsClasses;
    return census.numbers.cells > 0 && census.MostlyNumbers();
  }

  void Plan() {
    for (std::size_t field = 0; field < source_.fields.size(); ++field) {
      Reading reading = ReadingOf(field);
      if (reading == Reading::kInfer || reading == Reading::kLabel) {
        reading = SampleHasNumbers(field, reading) ? Reading::kNumber : Reading::kText;
      }
      plan_.push_back(reading);
      if (reading == Reading::kSkip) continue;
      const bool numbers = reading == Reading::kNumber;
      targets_.push_back({field, numbers, numbers ? number_columns_++ : text_columns_++});
    }
    sniffed_.sample.clear();
  }

  std::vector<Column> EmptyColumns() override {
    if (plan_.empty()) Plan();
    std::vector<Column> columns;
    for (const Target& target : targets_) {
      columns.push_back({source_.fields[target.field], NumberColumn()});
      if (!target.numbers) columns.back().cells = TextColumn();
    }
    return columns;
  }

  bool Append(const Builder& builder, Team& team) override {
    const std::size_t count = CutSlabs(std::min(team.size(), kMostSlabs));
    if (count == 0) return false;
    const std::span<Slab> slabs = std::span(slabs_).first(count);
    try {
      team.ForEach(count, [&](std::size_t i) { Parse(slabs[i]); });
    } catch (const BadText& fault) {
      text_.Fail(fault);
    }

    std::size_t row = builder.table().rows();
    for (const Slab& slab : slabs) {
      for (const Slab::Odd& odd : slab.odd) {
        auto& column = std::get<NumberColumn>(builder.columns()[odd.column].cells);
        (odd.ambiguous ? column.ambiguous : column.strays).Add(row + odd.row, odd.text);
        Target& target = targets_[odd.column];
        if (ReadingOf(target.field) == Reading::kInfer) target.odd.Add(row + odd.row, odd.text);
      }
      for (const std::size_t line : slab.lines) builder.SetLine(row++, text_.line() + line);
      text_.Skip(slab.text.size(), slab.splitter->lines());
    }
    team.Run(count, [&](std::size_t member) {
      const Share share = Share::Even(targets_.size(), member, count);
      for (std::size_t i = share.begin; i < share.end; ++i) {
        for (const Slab& slab : slabs) AppendCells(slab, targets_[i], builder.columns()[i]);
      }
    });
    return true;
  }

  // Cuts the text ahead into at most `most` slabs of whole records, and returns their number.
  std::size_t CutSlabs(std::size_t most) {
    slabs_.resize(most);
    // A wide table gets larger slabs, so that each column has a run of rows to append.
    for (std::size_t size = std::clamp(plan_.size() << 10, kSlabBytes, 8 * kSlabBytes);;
         size *= 2) {
      std::string_view text = text_.Peek(size * most);
      if (text.empty()) return 0;
      std::size_t count = 0;
      while (count < most && !text.empty()) {
        std::size_t end = std::min(text.find_first_of("\r\n", size), text.size() - 1);
        end += text.substr(end).starts_with("\r\n") ? 2 : 1;
        // At the very end, an open quote is left in for Parse to report.
        if (end < text.size() || !text_.complete()) {
          end = WholeRecords(text.substr(0, end), sniffed_.dialect);
        }
        if (end == 0) break;
        slabs_[count++].text = text.substr(0, end);
        text.remove_prefix(end);
      }
      if (count > 0) return count;
      if (size > kLongestRecord) {
        text_.Fail({text.data(),
                    "a quote in this row is still open after 64 MB; close it, or add "
                    "--quotes no if quotes are plain text in this file"});
      }
    }
  }

  void Parse(Slab& slab) const {
    RequireUtf8(slab.text);
    slab.numbers.clear();
    slab.words.clear();
    slab.lines.clear();
    slab.odd.clear();
    Splitter& splitter = slab.splitter.emplace(slab.text, sniffed_.dialect);
    while (splitter.NextRecord()) {
      // With only one column, a blank line is a row with a gap.
      if (plan_.size() > 1 && splitter.TakeBlankLine()) continue;
      const char* start = splitter.place();
      slab.lines.push_back(splitter.lines());
      ParseRecord(splitter, slab);
      const bool spans_lines = splitter.lines() > slab.lines.back() + 1;
      if (spans_lines && doubts_quotes_ && IsRowsWithoutQuotes({start, splitter.place()})) {
        throw BadText{
            start,
            "a quoted field runs on from here over lines that each look like a row; add --quotes "
            "no if quotes are plain text in this file, or --quotes yes if that is one field"};
      }
    }
  }

  // Two stray quotes, such as inch marks, make valid CSV of all the rows between them.
  [[nodiscard]] bool IsRowsWithoutQuotes(std::string_view record) const {
    if (number_columns_ == 0 && plan_.size() < 4) return false;  // too little to tell by
    Splitter lines(record, {sniffed_.dialect.delimiter, false});
    while (lines.NextRecord()) {
      std::size_t field = 0;
      bool has_number = number_columns_ == 0;
      for (; lines.HasField(); ++field) {
        const std::string_view text = lines.TakeField();
        if (field == plan_.size()) return false;
        if (plan_[field] != Reading::kNumber) continue;
        const Parsed::Kind kind = ParseCell(text, styles_[field]).kind;
        if (kind == Parsed::Kind::kWord) return false;
        has_number = has_number || kind == Parsed::Kind::kNumber;
      }
      if (field < plan_.size() || !has_number) return false;
    }
    return true;
  }

  void ParseRecord(Splitter& splitter, Slab& slab) const {
    const char* start = splitter.place();
    std::size_t field = 0;
    std::size_t column = 0;
    for (; field < plan_.size() && splitter.HasField(); ++field) {
      const NumberStyle& style = styles_[field];
      const char mark = style.decimal == DecimalMark::kComma ? ',' : '.';
      const bool bare_numbers = style.missing.empty() && (style.decimal || !style.doubts_point) &&
                                mark != sniffed_.dialect.delimiter;
      double value = 0;
      if (plan_[field] == Reading::kSkip) {
        splitter.TakeField();
        continue;
      }
      if (plan_[field] == Reading::kText) {
        slab.words.push_back(splitter.TakeField());
      } else if (bare_numbers && splitter.TakeNumber(mark, value)) {
        slab.numbers.push_back(value);
      } else {
        const std::string_view text = splitter.TakeField();
        const Parsed cell = ParseCell(text, style);
        slab.numbers.push_back(cell.value);
        const bool ambiguous = cell.kind == Parsed::Kind::kAmbiguous;
        if (ambiguous || cell.kind == Parsed::Kind::kWord) {
          slab.odd.push_back({slab.lines.size() - 1, column, text, ambiguous});
        }
      }
      ++column;
    }
    bool ragged = field < plan_.size();
    for (; splitter.HasField(); ++field) ragged |= !splitter.TakeField().empty();
    if (!ragged) return;
    throw BadText{start, fmt::format("this row has {}, but the {} has {}; mend the row, or give "
                                     "--delimiter or --skip if the file is not {}",
                                     Count(field, "field"),
                                     source_.habits.has_header ? "header" : "first row",
                                     plan_.size(), source_.description)};
  }

  void AppendCells(const Slab& slab, const Target& target, Column& column) const {
    if (auto* numbers = std::get_if<NumberColumn>(&column.cells)) {
      for (std::size_t i = target.slot; i < slab.numbers.size(); i += number_columns_) {
        numbers->values.push_back(slab.numbers[i]);
      }
      return;
    }
    auto& text = std::get<TextColumn>(column.cells);
    for (std::size_t i = target.slot; i < slab.words.size(); i += text_columns_) {
      text.codes.push_back(text.levels.Add(slab.words[i]));
    }
  }

  void Settle(const Builder& builder, Team& team) override {
    team.ForEach(targets_.size(), [&](std::size_t i) {
      if (ReadingOf(targets_[i].field) != Reading::kInfer) return;
      Column& column = builder.columns()[i];
      const NumberStyle& style = styles_[targets_[i].field];
      if (const auto* text = std::get_if<TextColumn>(&column.cells)) {
        if (Census::Of(*text, style).MostlyNumbers()) column.cells = ToNumbers(*text, style);
      } else if (auto restored =
                     targets_[i].odd.AsCategories(std::get<NumberColumn>(column.cells))) {
        column.cells = std::move(*restored);
      }
    });
  }

  TextStream text_;
  bool doubts_quotes_;
  Sniffed sniffed_;
  std::vector<Reading> plan_;        // for each field: skip, number or text
  std::vector<NumberStyle> styles_;  // for each field
  std::vector<Target> targets_;
  std::size_t number_columns_ = 0;
  std::size_t text_columns_ = 0;
  std::vector<Slab> slabs_;
};

}  // namespace

std::unique_ptr<Reader> OpenDelimited(TextStream text, const ReadOptions& options,
                                      const Expected& expected) {
  return std::make_unique<DelimitedReader>(std::move(text), options, expected);
}

}  // namespace lamella
