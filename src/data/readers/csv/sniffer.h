#pragma once

// Sniff examines the first lines of a delimited file and guesses how the whole is written, like
// Python's csv.Sniffer: its delimiter, quoting, titles, headers, decimal mark and order of dates.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/csv/header.h"
#include "data/readers/csv/tokenizer.h"
#include "data/readers/reader.h"
#include "lamella/data/read.h"

namespace lamella {

struct SniffResult {
  Dialect dialect;
  std::size_t title_lines = 0;  // non-empty lines above the table
  ColumnProfile profile;
  HeaderLayout top;                       // its count of fields stops just past kMostFields
  std::vector<std::string> header_texts;  // the raw header lines, without their ends
  // The offsets at which the first header row and the last one end. Without a header, both are
  // where the titles end.
  std::size_t header_end = 0;
  std::size_t rows_start = 0;
  std::vector<TextColumn> sample;  // each field's cells in the first rows of data
  std::size_t sample_rows = 0;
  // The decimal mark that the sample's numbers show as a whole, and the mark of each field.
  std::optional<DecimalMark> decimal;
  std::vector<std::optional<DecimalMark>> decimals;
  std::vector<std::optional<DateOrder>> date_orders;  // of each field
};

// `text` is the file's first lines, and `complete` says whether it is all of them.
SniffResult Sniff(std::string_view text, bool complete, const ReadOptions& options,
                  const ExpectedSchema& expected);

}  // namespace lamella
