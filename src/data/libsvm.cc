// A LIBSVM file as a table of a label and a sparse column.

#include <cfloat>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "data/formats.h"
#include "data/libsvm_lines.h"
#include "data/splitter.h"

namespace lamella {
namespace {

constexpr Dialect kWords = {.delimiter = ' ', .quotes = false};

// The next word of the line, or nothing if it has ended or only a comment is left.
std::string_view TakeWord(Splitter& line) {
  const std::string_view word = line.HasField() ? line.TakeField() : "";
  if (!word.starts_with('#')) return word;
  while (line.HasField()) line.TakeField();
  return "";
}

// An index and one colon. A time of day has a leading zero or a second colon.
bool LooksLikePair(std::string_view word) {
  const std::size_t colon = word.find_first_not_of("0123456789");
  return colon > 0 && colon < word.size() && word[colon] == ':' && (colon == 1 || word[0] != '0') &&
         word.find_first_of(":,;", colon + 1) == std::string_view::npos;
}

class LibsvmReader : public Reader {
 public:
  explicit LibsvmReader(TextStream text) : text_(std::move(text)) {
    source_.format = Format::kLibsvm;
    source_.description = "LIBSVM format";
    source_.fields = {kLabelColumn, "features"};
  }

 private:
  std::vector<Column> EmptyColumns() override {
    return {{source_.fields[0], NumberColumn()}, {source_.fields[1], SparseColumn()}};
  }

  bool Append(const Builder& builder, Team& team) override {
    auto& labels = std::get<NumberColumn>(builder.columns()[0].cells).values;
    auto& features = std::get<SparseColumn>(builder.columns()[1].cells);
    const std::vector<LibsvmLines> pieces = ReadLibsvmLines(text_, 1, team);
    for (const LibsvmLines& piece : pieces) {
      for (std::size_t row = 0; row < piece.rows(); ++row) {
        AppendEntries(piece, row, features);
        builder.SetLine(labels.size(), piece.lines[row]);
        labels.push_back(piece.labels[row]);
      }
    }
    return !pieces.empty();
  }

  void AppendEntries(const LibsvmLines& piece, std::size_t row, SparseColumn& features) const {
    for (std::size_t i = piece.starts[row]; i < piece.starts[row + 1]; ++i) {
      if (std::abs(piece.values[i]) > FLT_MAX) {
        Fail("{}, line {}: the value {} is beyond the limit of {:.2g}; use larger units",
             source_.name, piece.lines[row], piece.values[i], FLT_MAX);
      }

      features.indices.push_back(piece.indices[i]);
      features.values.push_back(static_cast<float>(piece.values[i]));
    }
    features.starts.push_back(features.indices.size());
  }

  TextStream text_;
};

}  // namespace

// The first line with more than a label decides.
bool LooksLikeLibsvm(std::string_view first_lines) {
  Splitter line(first_lines, kWords);
  while (line.NextRecord()) {
    std::string_view word = TakeWord(line);
    const bool labelled = LibsvmNumber(word).has_value();
    if (labelled) word = TakeWord(line);
    if (word.empty()) continue;
    if (word.starts_with("qid:")) return true;  // so that the message is about this format
    const std::string_view next = TakeWord(line);
    if (labelled && next.empty() && word.data()[-1] == '\t') return false;  // such as 1, 5:25
    return LooksLikePair(word) && (next.empty() || next.find(':') != std::string_view::npos);
  }
  return false;
}

std::unique_ptr<Reader> OpenLibsvm(TextStream text) {
  return std::make_unique<LibsvmReader>(std::move(text));
}

}  // namespace lamella
