#pragma once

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

// What to make of each field of a record.
struct RecordPlan {
  struct Field {
    ReadMode mode;  // skip, number or text
    NumberStyle style;
    // The decimal mark of a bare number, or 0 if even such a number needs a closer look.
    char bare_mark;
  };

  void Add(ReadMode mode, const NumberStyle& style);

  Dialect dialect;
  bool quotes_guessed = true;
  std::span<const std::string> headers;  // lines that are passed over
  bool drops_empty_rows = false;
  bool fills_short_rows = false;
  const Source* source = nullptr;  // for messages
  std::vector<Field> fields;
  std::size_t numbers = 0;  // fields of each kind
  std::size_t words = 0;
};

// The parsed records of one stretch of text. Its buffers serve one stretch after another.
struct ParsedBlock {
  // A cell of a number field whose value does not tell how it was spelled.
  struct Odd {
    std::size_t row;
    std::size_t column;  // among the fields that are not skipped
    std::string_view text;
    ParsedCell parsed;
  };

  // Parses `text`, which must be whole records. Throws BadText.
  void Parse(const RecordPlan& plan);

  std::string_view text;
  std::optional<CsvTokenizer> tokenizer;  // owns the text of fields that had doubled quotes
  std::vector<double> numbers;            // rows x plan.numbers
  std::vector<std::string_view> words;    // rows x plan.words
  std::vector<std::size_t> lines;         // of each row, counted from the slab's start
  std::vector<Odd> odd;
  // These two were passed over. Each empty row is given by the number of rows above it.
  std::vector<std::size_t> empty_rows;
  std::size_t headers = 0;
};

}  // namespace lamella
