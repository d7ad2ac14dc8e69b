#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "lamella/base/map_shape.h"
#include "lamella/data/cells.h"

namespace lamella {

// Cells of a number column that hold neither a number nor a spelling of "missing".
struct Strays {
  std::size_t count = 0;
  std::size_t first_row = 0;
  std::vector<std::string> words;  // the first few that differ

  void Add(std::size_t row, std::string_view word);
};

struct NumberColumn {
  Numbers values;  // NaN for a gap or a stray
  Strays strays;
  Strays ambiguous;  // such as 1,234 where nothing settles the decimal mark
  Strays bounds;     // such as <1, whose value is half of the bound
  std::string unit;  // that its cells were written with, such as kg, $ or %
};

// Cells as they were spelled. The empty string is a gap.
struct TextColumn {
  Dictionary levels;
  Cells<std::uint32_t> codes;

  std::string_view operator[](std::size_t row) const { return levels[codes[row]]; }
};

// `width` numbers in each row that share a unit, such as the pixels of an image.
struct DenseColumn {
  // A copy of so many columns of a matrix.
  static DenseColumn Of(const Matrix& matrix, std::size_t first, std::size_t width);

  std::size_t width = 0;
  std::vector<float> values;
  std::optional<MapShape> map;  // if they are an image
};

// Row r has the entries from starts[r] up to starts[r + 1], by ascending index. Some may be zero.
struct SparseColumn {
  std::vector<std::size_t> starts = {0};
  std::vector<std::uint32_t> indices;
  std::vector<float> values;
  // The columns of the matrix that it is, if it is one. Their indices count from 1, as LIBSVM's do.
  std::optional<std::size_t> width;
};

struct Column {
  std::string name;
  std::variant<NumberColumn, TextColumn, DenseColumn, SparseColumn> cells;

  [[nodiscard]] std::size_t rows() const;
};

enum class Format { kTable, kLibsvm, kIdx, kImages };
enum class DecimalMark { kPoint, kComma };

enum class DateOrder { kDayFirst, kMonthFirst, kYearFirst };

// How text is read as numbers.
struct NumberStyle {
  std::optional<DecimalMark> decimal;  // settles cells that are valid either way
  std::vector<std::string> missing;    // spellings of a gap, besides the usual ones
  // Without a decimal mark 1,234 is ambiguous. So is 1.234, if the file may well be European.
  bool doubts_point = false;
  bool truths = false;  // whether words for false and true are 0 and 1
  std::string unit;     // that a number may be written with
};

// A window that slides over the letters of a column, and makes a row at each.
struct LetterWindow {
  static constexpr std::size_t kWidest = 101;

  std::string column;
  std::size_t size = 7;              // odd: the letter, and its neighbours on both sides
  std::vector<std::string> aligned;  // columns with a symbol for each letter, such as the targets
};

// How a table was written.
struct Habits {
  char delimiter = ',';
  bool has_header = true;
  NumberStyle style;
  std::optional<DateOrder> date_order;  // of dates such as 01/02/03, if the user named it
  std::optional<LetterWindow> window;
  bool has_further_headers = false;  // such as a row of units
  bool merge_spellings = true;  // whether Cat and CAT are one category, class, group or sequence
};

// Where a table came from, and what was inferred on the way.
struct Source {
  std::string name = "the table";
  std::filesystem::path folder;  // that the paths of images start from; empty for the current one
  Format format = Format::kTable;
  std::string description = "in memory";  // or such as "comma-separated, with a header"
  Habits habits;
  std::vector<std::string> fields;  // every column of the file, even those that were not read
  std::vector<std::optional<DateOrder>> date_orders;  // that the first cells of each field show
  std::vector<std::string> unjudged;  // fields that were read as text, though they may be numbers
  std::vector<std::string> notes;
  Diagnostics diagnostics;
  // Pairs of a cell in any header row, and the name of the field that also answers to it.
  std::vector<std::pair<std::string, std::string>> aliases;
  // For each empty row or footer that a whole table was read without: how many rows are above it.
  std::vector<std::size_t> skipped_rows;
  bool from_file = false;  // false for a table that was built in memory

  [[nodiscard]] bool IsFile() const { return from_file; }
  // Whether the format is text with a line, or a few, for each row.
  [[nodiscard]] bool HasLines() const;
};

// Named columns of equal length. Read one with ReadTable, or build one with Add.
class Table {
 public:
  Table() = default;
  // The name is for messages. Without a header, a model knows its columns by position.
  Table(std::string name, Habits habits);

  // Each throws Error if the name is taken or the length differs. A gap is NaN or "".
  void Add(std::string name, std::span<const double> numbers);
  void Add(std::string name, std::span<const std::string> text);
  void Add(Column column);
  void Note(std::string note);
  void Report(Diagnostic diagnostic);

  [[nodiscard]] std::size_t rows() const { return columns_.empty() ? 0 : columns_[0].rows(); }
  [[nodiscard]] std::span<const Column> columns() const { return columns_; }
  [[nodiscard]] const Source& source() const { return source_; }

  // The column of that name or, failing that, the only one that differs just in letter case or
  // Unicode form, or that has it in another header row. Null if there is none.
  [[nodiscard]] const Column* Find(std::string_view name) const;

  // With a row for each letter. It has the window as further columns, such as word[-1], word[0] and
  // word[+1], which are empty beyond the ends. An aligned column keeps that letter's symbol, and
  // any other its whole cell. Throws Error if an aligned cell has another length.
  [[nodiscard]] Table Windowed(const LetterWindow& window) const;

  // The line of its file that a row starts on, or else its number. Both count from 1.
  [[nodiscard]] std::size_t Line(std::size_t row) const;

  // For messages: "train.csv, line 12".
  [[nodiscard]] std::string Where(std::size_t row) const;

 private:
  friend class Probe;
  friend class Reader;
  friend class RowCodec;
  friend Table FirstRows(const Table& table, std::size_t count);

  void SetLine(std::size_t row, std::size_t line);

  Source source_;
  std::vector<Column> columns_;
  Dictionary names_;
  // Pairs of row and line, for each row that does not start on the line after the last one.
  std::vector<std::pair<std::size_t, std::size_t>> lines_;
};

}  // namespace lamella
