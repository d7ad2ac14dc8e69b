#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/splitter.h"
#include "lamella/data/read.h"

namespace lamella {

using Record = std::vector<std::string>;

// What the start of a delimited file shows about the whole.
struct Sniffed {
  Dialect dialect;
  std::size_t title_lines = 0;  // lines with text above the table
  std::optional<Record> header;
  std::size_t fields = 0;
  std::size_t rows_start = 0;  // the offset of the first row of data
  std::optional<DecimalMark> decimal;
  std::vector<Record> sample;  // the first rows of data
};

// `text` is the file's first lines, and `complete` says whether it is all of them. `names` are
// columns that the caller expects, whose presence marks a header. Throws BadText.
Sniffed Sniff(std::string_view text, bool complete, const ReadOptions& options,
              std::span<const std::string> names);

}  // namespace lamella
