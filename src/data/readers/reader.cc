#include "data/readers/reader.h"

#include <cstdint>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/letter_window.h"
#include "data/readers/foreign.h"
#include "data/readers/formats.h"
#include "data/readers/image/images.h"
#include "data/row_codec.h"

namespace lamella {
namespace {

constexpr std::size_t kMostRows = UINT32_MAX - 1;

std::unique_ptr<Reader> OpenByFormat(ByteStream bytes, const ReadOptions& options,
                                     const ExpectedSchema& expected) {
  if (options.format ? options.format == Format::kIdx : LooksLikeIdx(bytes.head())) {
    return OpenIdx(std::move(bytes), options);
  }
  if (!options.labels.empty()) {
    Fail<UsageError>("--labels goes with an IDX file, and {} is not one", bytes.name());
  }
  RefuseForeignBytes(bytes.name(), bytes.head());
  TextStream text(std::move(bytes), options.encoding);
  const bool table = options.delimiter || options.header;
  if (!options.format && !table && !options.skip) {
    RefuseForeignText(text.bytes().name(), text.Peek(kSniffedBytes));
  }
  if (options.format ? options.format == Format::kLibsvm
                     : !table && LooksLikeLibsvm(text.Peek(kSniffedBytes))) {
    return OpenLibsvm(std::move(text));
  }
  return OpenDelimited(std::move(text), options, expected);
}

Option BindDelimiter(std::optional<char>& delimiter) {
  const auto set = [&delimiter](std::string_view text) {
    if (text == "auto") return delimiter.reset();
    if (text == "tab" || text == "\\t") text = "\t";
    if (text == "space") text = " ";
    if (text.size() != 1 || text.find_first_of("\"\r\n0123456789.-+eE") == 0) {
      FailChoice("delimiter", text, "tab, space, or one character that is no part of a number");
    }
    delimiter = text[0];
  };
  return {"delimiter", "CHAR|tab|space",
          "What separates a table's fields. Auto tries tab, semicolon, pipe, comma and runs of "
          "spaces.",
          set, [&delimiter] { return delimiter ? std::string{*delimiter} : "auto"; }};
}

}  // namespace

std::vector<Option> ReadOptions::Declare() {
  return {
      BindChoice("format", format,
                 {{"auto", std::nullopt},
                  {"table", Format::kTable},
                  {"libsvm", Format::kLibsvm},
                  {"idx", Format::kIdx}},
                 "The data's format. Auto goes by its content, not its name."),
      BindDelimiter(delimiter),
      BindYesOrNo("header", header, "Whether the table's first row names its columns."),
      BindYesOrNo("quotes", quotes, "Whether double quotes can enclose a field."),
      BindNumber("skip", skip, Between(0, 1000),
                 "Lines above the table. Auto skips those that look like titles."),
      BindChoice(
          "decimal", decimal,
          {{"auto", std::nullopt}, {"point", DecimalMark::kPoint}, {"comma", DecimalMark::kComma}},
          "The decimal mark, for numbers such as 1,234 that are valid either way."),
      BindChoice("date-order", date_order,
                 {{"auto", std::nullopt},
                  {"dmy", DateOrder::kDayFirst},
                  {"mdy", DateOrder::kMonthFirst},
                  {"ymd", DateOrder::kYearFirst}},
                 "The order of day, month and year, for dates such as 01/02/2024 that are valid in "
                 "several."),
      BindYesOrNo("tidy", tidy,
                  "Whether to skip rows that are not data: further header rows, repeats of the "
                  "header, empty rows, and totals or notes below the table."),
      BindYesOrNo("fill", fill,
                  "Whether a row with too few fields is filled up with missing values, and is no "
                  "error."),
      BindList("missing", "WORD,...", missing,
               "More spellings of a gap, such as -999. The model remembers them."),
      BindYesOrNo("merge-spellings", merge_spellings,
                  "Whether spellings such as Cat and CAT are one category, class, group or "
                  "sequence. The model remembers it."),
      BindText("encoding", "NAME", encoding, "The text's encoding, by any name that iconv knows."),
      BindFile("labels", labels, "The labels that go with an IDX file."),
  };
}

std::unique_ptr<Reader> Reader::Open(const std::filesystem::path& path, const ReadOptions& options,
                                     const ExpectedSchema& expected) {
  Validate(ReadOptions(options).Declare());
  std::error_code absent;
  std::optional<ByteStream> bytes;
  if (path == "-" || !std::filesystem::is_directory(path, absent)) bytes.emplace(path);
  const std::string name = bytes ? bytes->name() : path.string();
  const bool gzipped = bytes && bytes->gzipped();
  const bool images = !bytes || (IsImageName(name) && LooksLikeImage(bytes->head()));
  if (images && (options.format || !options.labels.empty())) {
    Fail<UsageError>("--format and --labels are not for images, which {} holds", name);
  }
  std::unique_ptr<Reader> reader =
      images ? OpenImages(path) : OpenByFormat(std::move(*bytes), options, expected);
  const bool for_tables = options.delimiter || options.header || options.quotes || options.skip ||
                          options.decimal || options.date_order || !options.tidy || options.fill ||
                          !options.missing.empty();
  if (for_tables && reader->source_.format != Format::kTable) {
    Fail<UsageError>(
        "--delimiter, --header, --quotes, --skip, --decimal, --date-order, --tidy, --fill and "
        "--missing are for tables, and {} is {}{}",
        name, images ? "" : "in ", reader->source_.description);
  }
  reader->source_.name = name;
  reader->source_.habits.merge_spellings =
      options.merge_spellings && (!expected.like || expected.like->merge_spellings);
  if (!images && std::filesystem::is_regular_file(path, absent)) {
    reader->source_.folder = path.parent_path();
  }
  if (gzipped) reader->source_.description += ", gzipped";
  reader->ReadAllAs(ReadMode::kInfer);
  return reader;
}

void Reader::Rename(std::vector<std::string> fields) {
  if (source_.format == Format::kTable && source_.habits.has_header) {
    source_.notes.push_back(fmt::format(
        "passed over the header of {}, and took its columns by position", source_.name));
  }
  source_.fields = std::move(fields);
  source_.aliases.clear();
}

void Reader::SetLetterWindow(const LetterWindow& window) {
  windowed_ = WithWindow(source_, window);
}

Table Reader::Windowed(Table table) {
  if (!windowed_) return table;
  windowed_->notes = source_.notes;
  return table.Windowed(*windowed_->habits.window);
}

void Reader::Require(std::span<const std::string> names, std::string_view purpose) const {
  const Dictionary fields = DictionaryOf(source().fields);
  for (const std::string& name : names) {
    if (!FindField(source(), fields, name)) FailForColumn(source(), name, purpose);
  }
}

void Reader::ReadAs(ReadMode reading, std::span<const std::string> names) {
  const Dictionary fields = DictionaryOf(source_.fields);
  for (const std::string& name : names) {
    if (const auto field = FindField(source_, fields, name)) readings_[*field] = reading;
  }
}

void Reader::KeepSpellings(std::span<const std::string> names) {
  const Dictionary fields = DictionaryOf(source_.fields);
  for (const std::string& name : names) {
    const std::optional<std::size_t> field = FindField(source_, fields, name);
    if (field && std::exchange(readings_[*field], ReadMode::kText) == ReadMode::kInfer) {
      source_.unjudged.push_back(source_.fields[*field]);
    }
  }
}

Table Reader::EmptyTable() {
  if (windowed_) ReadAs(ReadMode::kText, {&windowed_->habits.window->column, 1});
  Table table;
  for (Column& column : EmptyColumns()) table.Add(std::move(column));
  table.source_ = source_;
  return table;
}

bool Reader::ReadMore(Table& table, ThreadPool& pool) {
  while (!ended_) {
    pool.StopIfCancelled();
    try {
      if (Append(Builder(table), pool)) return true;
      ended_ = true;
    } catch (const Error& error) {
      pool.StopIfCancelled();  // a signal also breaks a read
      if (!streams_) throw;
      if (!fault_) fault_ = error.what();
      ended_ = !EndBeforeFault();
    }
  }
  return false;
}

Table Reader::ReadAll(ThreadPool& pool, std::size_t bytes) {
  Table table = EmptyTable();
  double next_look = 8e6;
  while ((bytes == SIZE_MAX || BytesOf(table) <= bytes) && ReadMore(table, pool)) {
    if (table.rows() > kMostRows) Fail("{} has more than {} rows", source_.name, kMostRows);
    if (bytes < SIZE_MAX) continue;
    // The rows so far tell what the others will take.
    const auto taken = static_cast<double>(BytesOfCells(table));
    if (taken < next_look) continue;
    next_look = 1.25 * taken;
    RequireMemory(
        std::max(taken / Progress() - taken, taken / 4), "reading " + source_.name,
        "use fewer rows or columns, or a learner that streams, such as logistic --stream");
  }
  if (table.lines_.empty()) Fail("{}", fault_.value_or(source_.name + " has no rows of data"));
  Settle(Builder(table), pool);
  table.source_.notes = source_.notes;
  if (!windowed_) table.source_.skipped_rows = std::move(skipped_rows_);
  return Windowed(std::move(table));
}

Table Reader::ReadChunk(ThreadPool& pool) {
  Table table = EmptyTable();
  while (ReadMore(table, pool) && table.rows() == 0) {
  }
  return Windowed(std::move(table));
}

Table ReadTable(const std::filesystem::path& path, const ReadOptions& options,
                const Control& control) {
  const std::unique_ptr<Reader> reader = Reader::Open(path, options);
  ThreadPool pool(control);
  return reader->ReadAll(pool);
}

}  // namespace lamella
