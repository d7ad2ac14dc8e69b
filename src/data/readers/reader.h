#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "data/read_mode.h"
#include "lamella/data/read.h"
#include "lamella/data/table.h"

namespace lamella {

// What a caller knows of a table beforehand.
struct ExpectedSchema {
  std::vector<std::string> names;  // of columns
  std::optional<Habits> like;      // of a related file. They settle what this one leaves open
};

// A numeric target with more distinct values than this is a quantity, not classes.
inline constexpr std::size_t kMostNumbersAsClasses = 20;

// A file on its way into a Table, whole or in chunks.
class Reader {
 public:
  // Looks at the start of the file to find its format and columns.
  static std::unique_ptr<Reader> Open(const std::filesystem::path& path, const ReadOptions& options,
                                      const ExpectedSchema& expected = {});
  virtual ~Reader() = default;

  [[nodiscard]] const Source& source() const { return windowed_ ? *windowed_ : source_; }

  // Gives the fields other names, by their position.
  void Rename(std::vector<std::string> fields);

  // From here on it gives a row for each letter, as Table::Windowed does. It comes after any
  // Rename.
  void SetLetterWindow(const LetterWindow& window);

  // Throws Error unless the file has these columns. `purpose` says who wants them.
  void Require(std::span<const std::string> names, std::string_view purpose) const;

  // Each of these sets how some fields are read, and comes before any reading. At first all are
  // inferred. Names that the file lacks are passed over. LIBSVM and IDX columns have fixed kinds.
  void ReadAllAs(ReadMode mode) { modes_.assign(source_.fields.size(), mode); }
  void ReadAs(ReadMode mode, std::span<const std::string> names);

  // Reads these fields as text, and leaves it to training to infer what it would have inferred.
  void KeepSpellings(std::span<const std::string> names);

  // Keeps empty rows, totals and anything else that may be a row, so that answers stay in line with
  // the file. It comes before any reading.
  void KeepEveryRow() { keeps_every_row_ = true; }

  // From here on a bad line is not thrown, but ends the file. And chunks no longer follow the
  // number of threads, so what is inferred from the first of them cannot either.
  void BeginStream() { streams_ = true; }
  [[nodiscard]] const std::optional<std::string>& fault() const { return fault_; }
  [[nodiscard]] bool ended() const { return ended_; }

  // All rows that are left, or as many as take a little over `bytes`. They settle what was to be
  // inferred. Throws Error if there are none.
  Table ReadAll(ThreadPool& pool, std::size_t bytes = SIZE_MAX);

  // The next few megabytes of rows; none at the end. Requires that no field is inferred.
  Table ReadChunk(ThreadPool& pool);

 protected:
  // A table in the making.
  class Builder {
   public:
    explicit Builder(Table& table) : table_(table) {}
    [[nodiscard]] std::span<Column> columns() const { return table_.columns_; }
    [[nodiscard]] const Table& table() const { return table_; }
    void SetLine(std::size_t row, std::size_t line) const { table_.SetLine(row, line); }

   private:
    Table& table_;
  };

  // The columns that Append fills, with no rows.
  virtual std::vector<Column> EmptyColumns() = 0;

  // Appends some rows, and returns false if the file has ended instead. If it throws, it has
  // appended none.
  virtual bool Append(const Builder& builder, ThreadPool& pool) = 0;

  // As of ByteStream.
  [[nodiscard]] virtual double Progress() const = 0;

  // Settles the kinds that were to be inferred, now that all rows are known.
  virtual void ResolveKinds(const Builder& /*builder*/, ThreadPool& /*pool*/) {}

  // After Append has thrown: ends the file just before the bad line, if it can.
  virtual bool EndBeforeFault() { return false; }

  // How many threads' worth of text to take at a time.
  [[nodiscard]] std::size_t BlocksAtOnce(const ThreadPool& pool) const {
    return streams_ ? 2 : pool.size();
  }

  [[nodiscard]] bool keeps_every_row() const { return keeps_every_row_; }
  [[nodiscard]] bool streams() const { return streams_; }
  // Records a row that was skipped as not data, below so many rows of the table.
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
  std::optional<Source> windowed_;
  std::vector<std::size_t> skipped_rows_;
  bool keeps_every_row_ = false;
  bool streams_ = false;
  bool ended_ = false;
  std::optional<std::string> fault_;
};

}  // namespace lamella
