#pragma once

// Parses LIBSVM's lines: some labels, then index:value pairs, and perhaps a # comment.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "data/readers/text_stream.h"

namespace lamella {

// The rows of a stretch of text. Row r has the entries from starts[r] up to starts[r + 1], by
// ascending index, and zeros that were spelled out are among them.
struct LibsvmLines {
  std::vector<double> labels;  // a fixed number for each row; NaN where a line has none
  std::vector<std::size_t> starts = {0};
  std::vector<std::uint32_t> indices;
  std::vector<double> values;
  std::vector<std::size_t> lines;  // of the file

  [[nodiscard]] std::size_t rows() const { return lines.size(); }
};

// Reads about that many bytes into some pieces, whose memory it reuses; none at the end. Throws
// Error for a bad line.
void ReadLibsvmLines(TextStream& text, std::size_t labels, std::size_t bytes, ThreadPool& pool,
                     std::vector<LibsvmLines>& pieces);

// The whole of `word` as a finite number, which may start with a plus.
std::optional<double> LibsvmNumber(std::string_view word);

// Whether it is numbers with commas between them, as a multi-label file starts a row with.
bool IsLabelList(std::string_view word);

}  // namespace lamella
