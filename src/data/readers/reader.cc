#include "data/readers/reader.h"

#include <utility>

#include "base/bind.h"
#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/letter_window.h"
#include "data/readers/registry.h"
#include "data/row_codec.h"

namespace lamella {
namespace {

constexpr std::size_t kMostRows = UINT32_MAX - 1;

void CopyDiagnostics(const Source& from, Source& to) {
  TakeDiagnostics(to);
  AddDiagnostics(to, from.diagnostics);
}

bool HasDialectOption(const ReadOptions& options) {
  return options.delimiter || options.header || options.quotes || options.skip || options.decimal ||
         options.date_order || !options.tidy || options.fill || !options.missing.empty();
}

}  // namespace

std::unique_ptr<Reader> Reader::Open(const std::filesystem::path& path, const ReadOptions& options,
                                     const ExpectedSchema& expected) {
  Validate(ReadOptions(options).Declare());
  DataFile file(path, options, expected);
  const FormatType& type = ChooseFormat(file);
  if (!options.labels.empty() && !type.traits.has_label_file) {
    Fail<UsageError>("--labels goes with an IDX file, and {} is not one", file.name);
  }
  std::unique_ptr<Reader> reader = type.open(file);
  Source& source = reader->source_;
  if (HasDialectOption(options) && !type.traits.has_dialect) {
    Fail<UsageError>(
        "--delimiter, --header, --quotes, --skip, --decimal, --date-order, --tidy, --fill and "
        "--missing are for tables, and {} is {}{}",
        file.name, type.traits.rows_are_files ? "" : "in ", source.description);
  }
  source.name = file.name;
  source.format = type.format;
  source.from_file = true;
  source.habits.merge_spellings =
      options.merge_spellings && (!expected.like || expected.like->merge_spellings);
  std::error_code absent;
  if (std::filesystem::is_regular_file(path, absent)) source.folder = path.parent_path();
  if (file.gzipped) source.description += ", gzipped";
  reader->ReadAllAs(ReadMode::kInfer);
  return reader;
}

void Reader::Rename(std::vector<std::string> fields) {
  if (TraitsOf(source_).named_columns && source_.habits.has_header) {
    AddDiagnostic(source_, Note("header-skipped",
                                "passed over the header of {}, and took its columns by position",
                                source_.name));
  }
  source_.fields = std::move(fields);
  source_.aliases.clear();
}

void Reader::SetLetterWindow(const LetterWindow& window) {
  windowed_ = WithWindow(source_, window);
}

Table Reader::Windowed(Table table) {
  if (!windowed_) return table;
  CopyDiagnostics(source_, *windowed_);
  return table.Windowed(*windowed_->habits.window);
}

void Reader::Require(std::span<const std::string> names, const char* purpose) const {
  const Dictionary fields = DictionaryOf(source().fields);
  for (const std::string& name : names) {
    if (!FindField(source(), fields, name)) FailForColumn(source(), name, purpose);
  }
}

void Reader::ReadAs(ReadMode mode, std::span<const std::string> names) {
  const Dictionary fields = DictionaryOf(source_.fields);
  for (const std::string& name : names) {
    if (const auto field = FindField(source_, fields, name)) modes_[*field] = mode;
  }
}

void Reader::KeepSpellings(std::span<const std::string> names) {
  const Dictionary fields = DictionaryOf(source_.fields);
  for (const std::string& name : names) {
    const std::optional<std::size_t> field = FindField(source_, fields, name);
    if (field && std::exchange(modes_[*field], ReadMode::kText) == ReadMode::kInfer) {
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
      if (Append(table, pool)) return true;
      ended_ = true;
    } catch (const Error& error) {
      pool.StopIfCancelled();  // a signal also breaks a read
      if (!streams_) throw;
      if (!fault_) fault_ = error.message();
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
    // The rows so far predict how much memory the rest will need.
    const auto taken = static_cast<double>(BytesOfCells(table));
    if (taken < next_look) continue;
    next_look = 1.25 * taken;
    RequireMemory(
        std::max(taken / Progress() - taken, taken / 4), "reading " + source_.name,
        "use fewer rows or columns, or a learner that streams, such as logistic --stream");
  }
  if (table.lines_.empty()) {
    Fail("{}", fault_.value_or(Message(source_.name + " has no rows of data")));
  }
  ResolveKinds(table, pool);
  CopyDiagnostics(source_, table.source_);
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
