#pragma once

// A Reader reads a data file into a Table, whole or in chunks. Reader::Open chooses the format
// (data/readers/registry.h), and the caller may then say how each field is to be read. Each format
// derives from Reader and implements its protected virtual functions.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "lamella/data/read.h"
#include "lamella/data/table.h"

namespace lamella {

// What kind of column a Reader makes of a field of the file.
enum class ReadMode {
  kSkip,  // the field is not stored
  kNumber,
  kZeroOrOne,  // numbers, where words for false and true count as 0 and 1
  kText,
  kInfer,  // numbers if the field is mostly numbers, and otherwise text
  kLabel,  // text, so that classes keep their spelling, unless it is plainly a regression target
};

// What a caller, such as a trained model, already knows about the file that it opens.
struct ExpectedSchema {
  std::vector<std::string> names;  // column names, which help to find the header row
  std::optional<Habits> like;      // a related file's dialect, for whatever this one leaves open
};

// A numeric target with more distinct values than this is for regression, and not classes.
inline constexpr std::size_t kMostNumbersAsClasses = 20;

class Reader {
 public:
  // Looks at the start of the file to find its format and columns.
  static std::unique_ptr<Reader> Open(const std::filesystem::path& path, const ReadOptions& options,
                                      const ExpectedSchema& expected = {});
  virtual ~Reader() = default;

  [[nodiscard]] const Source& source() const { return windowed_ ? *windowed_ : source_; }

  // Replaces the names of the fields, by position.
  void Rename(std::vector<std::string> fields);

  // Makes the reader yield a row for each letter, as Table::Windowed does. Call it after any
  // Rename.
  void SetLetterWindow(const LetterWindow& window);

  // Throws Error unless the file has these columns. `purpose` says why they are wanted.
  void Require(std::span<const std::string> names, const char* purpose) const;

  // These set how fields are read, and must come before any reading. By default every field's type
  // is inferred. Names that the file lacks are ignored. A format with named columns must honour
  // the mode (see ModeOf), since a model relies on it to read a code such as 01 as text.
  void ReadAllAs(ReadMode mode) { modes_.assign(source_.fields.size(), mode); }
  void ReadAs(ReadMode mode, std::span<const std::string> names);

  // Reads these fields as text, so that their cells keep their spelling. Training still gives each
  // the type that the reader would have inferred.
  void KeepSpellings(std::span<const std::string> names);

  // Keeps empty rows, totals and anything else that may be a row, so that predictions line up with
  // the file's rows. Call it before any reading.
  void KeepEveryRow() { keeps_every_row_ = true; }

  // Switches to streaming. A bad line then ends the file instead of throwing, and fault() has its
  // message. The size of a chunk stops depending on the number of threads, so that what is inferred
  // from the first chunk does not either.
  void BeginStream() { streams_ = true; }
  [[nodiscard]] const std::optional<Message>& fault() const { return fault_; }
  [[nodiscard]] bool ended() const { return ended_; }

  // Reads all the remaining rows, or just over `bytes` of them. These rows decide the types that
  // were to be inferred. Throws Error if there are no rows.
  Table ReadAll(ThreadPool& pool, std::size_t bytes = SIZE_MAX);

  // Reads the next few megabytes of rows, or none at the end. Requires that no field's type is
  // still to be inferred.
  Table ReadChunk(ThreadPool& pool);

 protected:
  // These give a format write access to the table that is being read.
  static std::span<Column> ColumnsIn(Table& table) { return table.columns_; }
  static void SetLine(Table& table, std::size_t row, std::size_t line) { table.SetLine(row, line); }

  // Returns the columns that Append will fill, with no rows.
  virtual std::vector<Column> EmptyColumns() = 0;

  // Appends some rows, and calls SetLine for each, which is what counts them. Returns false if the
  // file has ended. If it throws, it must have appended no row.
  virtual bool Append(Table& table, ThreadPool& pool) = 0;

  // The fraction of the file that has been read.
  [[nodiscard]] virtual double Progress() const = 0;

  // Decides the types that were to be inferred, once ReadAll has all its rows.
  virtual void ResolveKinds(Table& /*table*/, ThreadPool& /*pool*/) {}

  // Is called after Append has thrown. It ends the file just before the bad line if it can, and
  // says whether it did.
  virtual bool EndBeforeFault() { return false; }

  // How many blocks of text to parse at a time.
  [[nodiscard]] std::size_t BlocksAtOnce(const ThreadPool& pool) const {
    return streams_ ? 2 : pool.size();
  }

  [[nodiscard]] bool keeps_every_row() const { return keeps_every_row_; }
  [[nodiscard]] bool streams() const { return streams_; }
  // Records that a line was skipped as not data, below `rows_above` rows of the table.
  void CountSkipped(std::size_t rows_above) {
    if (!streams_) skipped_rows_.push_back(rows_above);
  }
  void SetMode(std::size_t field, ReadMode mode) { modes_[field] = mode; }
  [[nodiscard]] ReadMode ModeOf(std::size_t field) const { return modes_[field]; }

  Source source_;  // NOLINT(misc-non-private-member-variables-in-classes): each format fills it in

 private:
  Table EmptyTable();
  bool ReadMore(Table& table, ThreadPool& pool);
  Table Windowed(Table table);

  std::vector<ReadMode> modes_;
  // The source as the caller sees it, if a letter window is set.
  std::optional<Source> windowed_;
  std::vector<std::size_t> skipped_rows_;
  bool keeps_every_row_ = false;
  bool streams_ = false;
  bool ended_ = false;
  std::optional<Message> fault_;
};

}  // namespace lamella
