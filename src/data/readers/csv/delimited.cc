// Reads a delimited table, such as CSV. A chunk of text is cut into blocks at the ends of records.
// Each thread parses one block, and the threads then share out the columns to append what was
// parsed.

#include <algorithm>
#include <map>
#include <utility>

#include "base/append.h"
#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/parse/numbers.h"
#include "data/parse/units.h"
#include "data/readers/csv/header.h"
#include "data/readers/csv/parsed_block.h"
#include "data/readers/csv/row_filter.h"
#include "data/readers/csv/sniffer.h"
#include "data/readers/registry.h"

namespace lamella {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
constexpr std::size_t kMostBlocks = 32;

Habits HabitsOf(const SniffResult& sniffed, const ReadOptions& options,
                const ExpectedSchema& expected) {
  Habits habits{sniffed.dialect.delimiter,
                !sniffed.top.headers.empty(),
                {options.decimal ? options.decimal : sniffed.decimal, options.missing}};
  habits.style.doubts_point = habits.delimiter == ';';
  habits.has_further_headers = sniffed.top.headers.size() > 1;
  habits.date_order = options.date_order;
  if (!expected.like) return habits;
  const NumberStyle& known = expected.like->style;
  Append(habits.style.missing, known.missing);
  const bool alike = habits.delimiter == expected.like->delimiter || sniffed.top.fields == 1;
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

// The file is empty, or else its first record has a broken quote.
[[noreturn]] void FailForLackOfRecords(TextStream& text, Dialect dialect) {
  text.Guard([&] {
    CsvTokenizer tokenizer(text.Peek(kSniffedBytes), dialect);
    for (tokenizer.NextRecord(); tokenizer.HasField();) tokenizer.TakeField();
  });
  Fail("{} is empty", text.bytes().name());
}

// Leaves the stream below the first header, or else at the first row.
SniffResult SniffStart(TextStream& text, const ReadOptions& options,
                       const ExpectedSchema& expected) {
  // A very wide table needs a longer look to show a few rows.
  for (std::size_t size = kSniffedBytes;; size *= 4) {
    const std::string_view start = text.Peek(size);
    text.Guard([&] { RequireUtf8(start); });
    SniffResult sniffed = Sniff(start, text.complete(), options, expected);
    if (sniffed.top.fields > kMostFields) {
      Fail("{} has more than {} columns, which is the limit; save wide data in LIBSVM format",
           text.bytes().name(), kMostFields);
    }
    if (!text.complete() && sniffed.sample_rows < 4 && size < kLongestRecord) continue;
    text.Skip(sniffed.header_end, CountLines(start.substr(0, sniffed.header_end)));
    if (sniffed.top.fields == 0) FailForLackOfRecords(text, sniffed.dialect);
    return sniffed;
  }
}

class DelimitedReader : public Reader {
 public:
  DelimitedReader(TextStream text, const ReadOptions& options, const ExpectedSchema& expected)
      : text_(std::move(text)),
        sniffed_(SniffStart(text_, options, expected)),
        row_filter_(sniffed_, options, expected),
        commas_may_be_lists_(sniffed_.dialect.delimiter == ',' && !options.decimal &&
                             !expected.like) {
    source_.habits = HabitsOf(sniffed_, options, expected);
    source_.date_orders = sniffed_.date_orders;
    source_.description = Describe(source_.habits, sniffed_.dialect);
    NameColumns(sniffed_.top, sniffed_.profile, source_);
    plan_ = {.dialect = sniffed_.dialect, .quotes_guessed = !options.quotes, .source = &source_};
    if (sniffed_.title_lines > 0) {
      AddDiagnostic(source_,
                    Note("titles-skipped", "skipped {} above the table; --skip overrides that",
                         Count(sniffed_.title_lines, "title line")));
    }
  }

 private:
  struct OutputColumn {  // where one column of the table comes from
    std::size_t field;
    std::size_t slot;   // its index among a block's numbers or words
    OddCells odd = {};  // used while the column's type is undecided
  };

  // Parsing numbers at once is faster and smaller than keeping their text, so the sample decides
  // the type. ResolveKinds corrects a wrong guess.
  static bool HasNumbers(const CellCounts& sample, ReadMode mode) {
    if (sample.NeedsSpellings()) return false;
    if (mode == ReadMode::kInfer) return sample.numbers.cells > 0 && sample.MostlyNumbers();
    return sample.words.cells == 0 && sample.numbers.distinct > kMostNumbersAsClasses;
  }

  // Whether a field's type is still to be inferred.
  [[nodiscard]] bool IsOpen(std::size_t field) const {
    return ModeOf(field) == ReadMode::kInfer || ModeOf(field) == ReadMode::kLabel;
  }

  void Plan() {
    for (std::size_t field = 0; field < source_.fields.size(); ++field) {
      NumberStyle style = source_.habits.style;
      if (sniffed_.decimals[field]) style.decimal = sniffed_.decimals[field];
      ReadMode mode = ModeOf(field);
      style.truths = mode == ReadMode::kZeroOrOne;
      if (style.truths) mode = ReadMode::kNumber;
      if (const auto settled = units_.find(field); settled != units_.end()) {
        style.unit = settled->second;
      } else if (mode == ReadMode::kNumber) {
        // Only the column's consumer knows which unit it wants, so the text is kept for it.
        if (UnitVote(sniffed_.sample[field], style.missing).HasUnits()) mode = ReadMode::kText;
      } else if (IsOpen(field)) {
        const bool numbers = HasNumbers(CellCounts::Of(sniffed_.sample[field], style), mode);
        mode = numbers ? ReadMode::kNumber : ReadMode::kText;
      }
      if (mode != ReadMode::kSkip) {
        outputs_.push_back({field, mode == ReadMode::kNumber ? plan_.numbers : plan_.words});
      }
      plan_.Add(mode, style);
    }
    if (!std::exchange(begun_, true)) row_filter_.Begin(text_, keeps_every_row());
    row_filter_.Configure(plan_);
  }

  std::vector<Column> EmptyColumns() override {
    if (plan_.fields.empty()) Plan();
    std::vector<Column> columns;
    for (const OutputColumn& output : outputs_) {
      columns.push_back({source_.fields[output.field],
                         NumberColumn{.unit = plan_.fields[output.field].style.unit}});
      if (plan_.fields[output.field].mode == ReadMode::kText) columns.back().cells = TextColumn();
    }
    return columns;
  }

  bool Append(Table& table, ThreadPool& pool) override {
    const std::size_t count = CutBlocks(std::min(BlocksAtOnce(pool), kMostBlocks));
    if (count == 0) {
      for (std::size_t n = row_filter_.AddFooter(text_.Peek(0), text_.line()); n > 0; --n) {
        CountSkipped(table.rows());
      }
      AddDiagnostics(source_, row_filter_.Notes());
      return false;
    }
    const std::span<ParsedBlock> blocks = std::span(blocks_).first(count);
    text_.Guard([&] { pool.ForEach(count, [&](std::size_t i) { blocks[i].Parse(plan_); }); });

    std::size_t row = table.rows();
    for (const ParsedBlock& block : blocks) {
      for (const ParsedBlock::Odd& odd : block.odd) {
        odd.parsed.CountIn(std::get<NumberColumn>(ColumnsIn(table)[odd.column].cells),
                           row + odd.row, odd.text);
        OutputColumn& output = outputs_[odd.column];
        if (IsOpen(output.field)) output.odd.Add(row + odd.row, odd.text);
      }
      for (const std::size_t above : block.empty_rows) CountSkipped(row + above);
      for (const std::size_t line : block.lines) SetLine(table, row++, text_.line() + line);
      row_filter_.Add(block);
      text_.Skip(block.text.size(), block.tokenizer->lines());
    }
    const std::size_t members = std::min(count, pool.size());
    pool.Run(members, [&](std::size_t member) {
      const IndexRange share = IndexRange::Even(outputs_.size(), member, members);
      for (std::size_t i = share.begin; i < share.end; ++i) {
        Column& column = ColumnsIn(table)[i];
        for (const ParsedBlock& block : blocks) AppendCells(block, outputs_[i], column);
      }
    });
    return true;
  }

  [[nodiscard]] double Progress() const override { return text_.bytes().Progress(); }

  bool EndBeforeFault() override { return text_.EndBeforeFault(); }

  // Cuts the text ahead into at most `most` blocks of whole records, and returns their number.
  std::size_t CutBlocks(std::size_t most) {
    blocks_.resize(most);
    // A wide table gets larger blocks, so that each column has a run of rows to append.
    const std::size_t usual = std::clamp(plan_.fields.size() << 10, kBlockBytes, 8 * kBlockBytes);
    for (std::size_t size = usual;; size *= 2) {
      std::string_view text = text_.Peek(size * most);
      if (size <= kLongestRecord) text = row_filter_.WithoutFooter(text);
      if (text.empty() && text_.complete()) return 0;
      std::size_t count = 0;
      while (count < most && !text.empty()) {
        std::size_t end = AfterLineEnd(text, std::min(size, text.size() - 1));
        // At the very end, an open quote is left in for Parse to report.
        if (end < text.size() || !text_.complete()) {
          end = WholeRecords(text.substr(0, end), sniffed_.dialect);
        }
        if (end == 0) break;
        blocks_[count++].text = text.substr(0, end);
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

  void AppendCells(const ParsedBlock& block, const OutputColumn& output, Column& column) const {
    if (auto* numbers = std::get_if<NumberColumn>(&column.cells)) {
      for (std::size_t i = output.slot; i < block.numbers.size(); i += plan_.numbers) {
        numbers->values.push_back(block.numbers[i]);
      }
      return;
    }
    auto& text = std::get<TextColumn>(column.cells);
    for (std::size_t i = output.slot; i < block.words.size(); i += plan_.words) {
      text.Add(block.words[i]);
    }
  }

  // In a comma-separated file, "2,5" is as likely to be two answers to a question as a decimal.
  void NotePossibleLists(const Column& column, std::size_t field) {
    const auto* text = std::get_if<TextColumn>(&column.cells);
    const NumberStyle& style = plan_.fields[field].style;
    if (text == nullptr || !IsOpen(field) || style.decimal != DecimalMark::kComma) return;
    const CellCounts cell_counts = CellCounts::Of(*text, style);
    if (!cell_counts.evidence.MayBeLists() || !cell_counts.MostlyNumbers()) return;
    AddDiagnostic(source_, Note("decimal-commas",
                                "took the commas in {} as decimal marks; if its cells are lists of "
                                "choices, name it in --categories or --text, and otherwise give "
                                "--decimal comma",
                                Quoted(column.name)));
  }

  void ResolveKinds(Table& table, ThreadPool& pool) override {
    for (std::size_t i = 0; i < outputs_.size() && commas_may_be_lists_; ++i) {
      NotePossibleLists(ColumnsIn(table)[i], outputs_[i].field);
    }
    pool.ForEach(outputs_.size(), [&](std::size_t i) {
      const ReadMode mode = ModeOf(outputs_[i].field);
      Column& column = ColumnsIn(table)[i];
      const NumberStyle& style = plan_.fields[outputs_[i].field].style;
      if (const auto* numbers = std::get_if<NumberColumn>(&column.cells)) {
        if (auto text = outputs_[i].odd.RestoreText(*numbers, style)) {
          column.cells = std::move(*text);
        }
      }
      if (mode != ReadMode::kInfer) return;
      const auto* text = std::get_if<TextColumn>(&column.cells);
      if (text != nullptr && CellCounts::Of(*text, style).MostlyNumbers()) {
        column.cells = ToNumbers(*text, style);
      }
      // Later rows may fill a column that is empty so far with anything, and text can hold that.
      if (streams() && !ended() && IsEmpty(column)) {
        column.cells = TextColumn(*AsText(table, column));
      }
    });
    // Any further rows are read with the types that were just decided.
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const std::size_t field = outputs_[i].field;
      const auto* numbers = std::get_if<NumberColumn>(&ColumnsIn(table)[i].cells);
      if (numbers != nullptr) units_[field] = numbers->unit;
      if (ModeOf(field) == ReadMode::kZeroOrOne) continue;
      SetMode(field, numbers != nullptr ? ReadMode::kNumber : ReadMode::kText);
    }
    outputs_.clear();
    plan_ = {.dialect = plan_.dialect, .quotes_guessed = plan_.quotes_guessed, .source = &source_};
  }

  TextStream text_;
  const SniffResult sniffed_;
  NonDataRowFilter row_filter_;
  bool commas_may_be_lists_;
  bool begun_ = false;
  RecordPlan plan_;
  std::vector<OutputColumn> outputs_;
  std::map<std::size_t, std::string> units_;  // the unit of each field that proved numeric
  std::vector<ParsedBlock> blocks_;
};

}  // namespace

extern const FormatType kDelimitedFormat = {
    Format::kTable,
    "table",
    {.named_columns = true, .has_lines = true, .has_dialect = true},
    [](DataFile& /*file*/) { return true; },
    [](DataFile& file) -> std::unique_ptr<Reader> {
      return std::make_unique<DelimitedReader>(std::move(file.text()), file.options, file.expected);
    }};

}  // namespace lamella
