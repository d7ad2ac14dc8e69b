#pragma once

// The CSV reader cuts its text into blocks of whole records, and each thread parses one into a
// ParsedBlock. A RecordPlan, which all threads share, says how to read each field.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/parse/numbers.h"
#include "data/readers/csv/tokenizer.h"
#include "data/readers/reader.h"
#include "lamella/data/table.h"

namespace lamella {

struct RecordPlan {
  struct Field {
    ReadMode mode;  // kSkip, kNumber or kText
    NumberStyle style;
    // The decimal mark for the fast path that parses plain numbers, or 0 if every cell needs the
    // full parser.
    char bare_mark;
  };

  void Add(ReadMode mode, const NumberStyle& style);

  Dialect dialect;
  // Whether the user left quoting to be guessed, so that a suspicious quoted field is an error.
  bool quotes_guessed = true;
  std::span<const std::string> headers;  // header lines, which are skipped wherever they recur
  bool drops_empty_rows = false;
  bool fills_short_rows = false;
  const Source* source = nullptr;  // for messages
  std::vector<Field> fields;
  std::size_t numbers = 0;  // how many fields are read as numbers, and as text
  std::size_t words = 0;
};

// The parsed records of one block of text. Its buffers are reused for block after block.
struct ParsedBlock {
  // A cell of a numeric field whose text cannot be recovered from its value, such as a word or 007.
  struct Odd {
    std::size_t row;
    std::size_t column;  // counted among the fields that are not skipped
    std::string_view text;
    ParsedCell parsed;
  };

  // Parses `text`, which must be whole records. Throws BadText.
  void Parse(const RecordPlan& plan);

  std::string_view text;
  std::optional<CsvTokenizer> tokenizer;  // owns the text of fields that had doubled quotes
  std::vector<double> numbers;            // rows x plan.numbers
  std::vector<std::string_view> words;    // rows x plan.words
  std::vector<std::size_t> lines;         // each row's line, counted from the start of the block
  std::vector<Odd> odd;
  // What was skipped: the empty rows, each given by the number of rows above it, and the repeated
  // headers.
  std::vector<std::size_t> empty_rows;
  std::size_t headers = 0;
};

// The reader parses a column as numbers if its first rows look numeric. OddCells remembers the text
// of the cells that parsing loses. If later rows show the column to be text after all, it can be
// restored exactly, so a column's type does not depend on the order of its rows.
class OddCells {
 public:
  // Rows must be added in ascending order.
  void Add(std::size_t row, std::string_view cell) {
    rows_.push_back(row);
    cells_.Add(cell);
  }

  // Returns the column as text, with these cells back in place, or nothing if it is plainly
  // numeric.
  [[nodiscard]] std::optional<TextColumn> RestoreText(const NumberColumn& column,
                                                      const NumberStyle& style) const;

 private:
  [[nodiscard]] bool LeaveNumbers(const NumberColumn& column, const NumberStyle& style) const;

  Cells<std::size_t> rows_;
  TextColumn cells_;
};

}  // namespace lamella
