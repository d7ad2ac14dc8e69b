#pragma once

// A Table is Lamella's data frame: named columns of equal length, each of numbers, text, dense
// vectors or sparse vectors. Its Source records where the table came from and how the file was
// written, so that messages can name lines and a model can read later files in the same way.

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

// A tally of cells that could not be used as they stood, such as words in a column of numbers. It
// keeps enough about them to write a warning.
struct Strays {
  std::size_t count = 0;
  std::size_t first_row = 0;
  std::vector<std::string> words;  // the first few distinct cells

  void Add(std::size_t row, std::string_view word);
};

// A column with one number in each row.
struct NumberColumn {
  // NaN for a missing value, or for a cell that could not be parsed.
  Numbers values;
  // Cells that hold neither a number nor a spelling of a missing value.
  Strays strays;
  Strays ambiguous;  // cells such as 1,234, when the decimal mark is unknown
  Strays bounds;     // cells such as <1, which are read as half of the bound
  std::string unit;  // the unit that the cells were written with, such as kg, $ or %
};

// A dictionary-encoded column of strings, as they were spelled. `levels` holds the distinct
// strings, and `codes` holds each row's index among them. The empty string is a missing value.
struct TextColumn {
  Dictionary levels;
  Cells<std::uint32_t> codes;

  // Makes a column of the strings cell_of(0) to cell_of(rows - 1).
  template <class CellOf>
  static TextColumn Of(std::size_t rows, const CellOf& cell_of) {
    TextColumn column;
    for (std::size_t row = 0; row < rows; ++row) column.Add(cell_of(row));
    return column;
  }

  void Add(std::string_view cell) { codes.push_back(levels.Add(cell)); }
  std::string_view operator[](std::size_t row) const { return levels[codes[row]]; }
};

// A column with `width` numbers in each row, which share a unit as the pixels of an image do.
struct DenseColumn {
  // Copies `width` columns of a matrix, starting at column `first`.
  static DenseColumn Of(const Matrix& matrix, std::size_t first, std::size_t width);

  std::size_t width = 0;
  std::vector<float> values;
  std::optional<MapShape> map;  // the width, height and channels, if a row is an image
};

// A sparse matrix in compressed sparse row (CSR) form. Row r has the entries from starts[r] up to
// starts[r + 1], by ascending index. Some entries may be zero.
struct SparseColumn {
  std::vector<std::size_t> starts = {0};
  std::vector<std::uint32_t> indices;
  std::vector<float> values;
  // The number of columns, if the data came from a matrix of fixed width. The indices then count
  // from 1, as LIBSVM's do.
  std::optional<std::size_t> width;
};

struct Column {
  std::string name;
  std::variant<NumberColumn, TextColumn, DenseColumn, SparseColumn> cells;

  [[nodiscard]] std::size_t rows() const;
};

// The format of a data file. kTable is delimited text, such as CSV, or a table built in memory.
enum class Format { kTable, kLibsvm, kIdx, kImages };
enum class DecimalMark { kPoint, kComma };

// How to read a date such as 01/02/03.
enum class DateOrder { kDayFirst, kMonthFirst, kYearFirst };

// The conventions by which text is parsed as numbers.
struct NumberStyle {
  std::optional<DecimalMark> decimal;  // decides cells that are valid under either mark
  std::vector<std::string> missing;    // extra spellings of a missing value
  // Without a known decimal mark, 1,234 is ambiguous. If this is set, 1.234 is ambiguous too. It is
  // set for a file with semicolons as delimiters, which may well be European.
  bool doubts_point = false;
  bool truths = false;  // whether words for false and true count as 0 and 1
  std::string unit;     // the unit that a number may be written with
};

// A sliding window over the letters of a text column, as in NETtalk. It turns each row into one row
// for each letter.
struct LetterWindow {
  static constexpr std::size_t kWidest = 101;

  std::string column;
  std::size_t size = 7;  // odd: the letter and its neighbours on both sides
  // Columns that have one symbol for each letter, such as the targets.
  std::vector<std::string> aligned;
};

// The dialect of a data file. A model remembers it, and reads later files by it.
struct Habits {
  char delimiter = ',';
  bool has_header = true;
  NumberStyle style;
  std::optional<DateOrder> date_order;  // set only if the user named the order
  std::optional<LetterWindow> window;
  bool has_further_headers = false;  // whether more header rows follow, such as units
  // Whether spellings such as Cat and CAT are one category, class, group or sequence.
  bool merge_spellings = true;
};

// Where a table came from, and what the reader inferred about it.
struct Source {
  std::string name = "the table";
  // The folder that the paths of images are relative to. Empty means the current one.
  std::filesystem::path folder;
  Format format = Format::kTable;
  std::string description = "in memory";  // or, say, "comma-separated, with a header"
  Habits habits;
  std::vector<std::string> fields;  // every column of the file, even those that were skipped
  // For each field, the order of dates that its first cells show.
  std::vector<std::optional<DateOrder>> date_orders;
  // Fields that the reader was told to keep as text, whatever they hold. Training still has to
  // infer whether they are numbers.
  std::vector<std::string> unjudged;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
  // Other names for fields, from further header rows. Each pair is an alias and the field's name.
  std::vector<std::pair<std::string, std::string>> aliases;
  // For each empty row or footer that was skipped while reading a whole table, the number of table
  // rows above it.
  std::vector<std::size_t> skipped_rows;
  bool from_file = false;  // false for a table that was built in memory

  [[nodiscard]] bool IsFile() const { return from_file; }
  // Whether the rows come from lines of text, so that messages give line numbers.
  [[nodiscard]] bool HasLines() const;
};

// Read a table with ReadTable, or build one column by column with Add.
class Table {
 public:
  Table() = default;
  // The name is used in messages. If `habits` says that there is no header, a model that is trained
  // on the table identifies its columns by position.
  Table(std::string name, Habits habits);

  // Each appends a column, and throws Error if the name is taken or the length differs. A missing
  // value is NaN or "".
  void Add(std::string name, std::span<const double> numbers);
  void Add(std::string name, std::span<const std::string> text);
  void Add(Column column);
  // Each adds a remark to the source, which training and prediction pass on with their results.
  void Note(std::string note);
  void Note(Diagnostic diagnostic);

  [[nodiscard]] std::size_t rows() const { return columns_.empty() ? 0 : columns_[0].rows(); }
  [[nodiscard]] std::span<const Column> columns() const { return columns_; }
  [[nodiscard]] const Source& source() const { return source_; }

  // Returns the column of that name. Failing that, it returns the only column whose name differs
  // just in letter case or Unicode form, or that has the name in another header row. Otherwise
  // null.
  [[nodiscard]] const Column* Find(std::string_view name) const;

  // Returns a table with a row for each letter of the window's column. The window's letters become
  // further columns, such as word[-1], word[0] and word[+1], which are empty beyond the ends of the
  // word. An aligned column keeps that letter's symbol, and any other column repeats its whole
  // cell. Throws Error if an aligned cell has another length than the word.
  [[nodiscard]] Table Windowed(const LetterWindow& window) const;

  // The line of the file on which a row starts, or else the row's number. Both count from 1.
  [[nodiscard]] std::size_t Line(std::size_t row) const;

  // Locates a row for a message, as in "train.csv, line 12".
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
  // Pairs of a row and its line, for each row that does not start on the line after the row above.
  std::vector<std::pair<std::size_t, std::size_t>> lines_;
};

}  // namespace lamella
