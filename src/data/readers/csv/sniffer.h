#pragma once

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

inline constexpr std::size_t kMostFields = 250'000;

// What the start of a delimited file shows about the whole.
struct SniffResult {
  Dialect dialect;
  std::size_t title_lines = 0;  // lines with text above the table
  ColumnProfile profile;
  HeaderLayout top;                       // its fields stop counting just past the limit
  std::vector<std::string> header_texts;  // as they stand, without their line ends
  // The offsets at which the first header ends, and the last. Without one, the titles end there.
  std::size_t header_end = 0;
  std::size_t rows_start = 0;
  std::vector<TextColumn> sample;  // each field's cells in the first rows of data
  std::size_t sample_rows = 0;
  // The decimal mark that the numbers of the sample show: all together, and each field's own.
  std::optional<DecimalMark> decimal;
  std::vector<std::optional<DecimalMark>> decimals;
  std::vector<std::optional<DateOrder>> date_orders;  // of each field
};

// `text` is the file's first lines, and `complete` says whether it is all of them.
SniffResult Sniff(std::string_view text, bool complete, const ReadOptions& options,
                  const ExpectedSchema& expected);

}  // namespace lamella
