#pragma once

// Parses the lines of a LIBSVM file, each of which has some labels, then index:value pairs, and
// perhaps a # comment. The table reader and the LIBSVM-compatible programs share this parser.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "data/readers/text_stream.h"

namespace lamella {

// The rows of one block of text, in compressed sparse row form. Row r has the entries from
// starts[r] up to starts[r + 1], by ascending index. Zeros that the file spells out are kept.
struct LibsvmLines {
  std::vector<double> labels;  // equally many for each row; NaN where a line has none
  std::vector<std::size_t> starts = {0};
  std::vector<std::uint32_t> indices;
  std::vector<double> values;
  std::vector<std::size_t> lines;  // each row's line in the file

  [[nodiscard]] std::size_t rows() const { return lines.size(); }
};

// Parses about `bytes` of text in parallel into `pieces`, whose memory it reuses. `pieces` is left
// empty at the end of the file. `labels` is the number of labels on a line. Throws Error for a bad
// line.
void ReadLibsvmLines(TextStream& text, std::size_t labels, std::size_t bytes, ThreadPool& pool,
                     std::vector<LibsvmLines>& pieces);

// Parses the whole of `word` as a finite number, which may start with a plus sign.
std::optional<double> LibsvmNumber(std::string_view word);

// Whether a word is numbers with commas between them, as the rows of a multi-label file start with.
bool IsLabelList(std::string_view word);

}  // namespace lamella
