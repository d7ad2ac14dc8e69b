// Reads a LIBSVM file as a table of two columns: the label, and the sparse features.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "data/readers/csv/tokenizer.h"
#include "data/readers/libsvm_lines.h"
#include "data/readers/registry.h"

namespace lamella {
namespace {

constexpr Dialect kWords = {.delimiter = ' ', .quotes = false};

constexpr std::size_t kBytesForThread = 256 << 10;  // small enough to stay in cache

// Reserves generously, because capacity that is never touched costs nothing, while each
// reallocation touches new pages.
template <class T>
void MakeRoom(std::vector<T>& values, std::size_t size) {
  constexpr std::size_t kMostSpare = 1 << 22;
  if (values.empty() || size <= values.capacity()) return;
  values.reserve(size + std::max(size, std::min(16 * size, kMostSpare)));
}

// Returns the next word of the line, or "" if the line has ended or only a comment is left.
std::string_view TakeWord(CsvTokenizer& line) {
  const std::string_view word = line.HasField() ? line.TakeField() : "";
  if (!word.starts_with('#')) return word;
  while (line.HasField()) line.TakeField();
  return "";
}

// Whether a word is index:value. A time of day differs by a leading zero or a second colon.
bool LooksLikePair(std::string_view word) {
  const std::size_t colon = word.find_first_not_of("0123456789");
  return colon > 0 && colon < word.size() && word[colon] == ':' && (colon == 1 || word[0] != '0') &&
         word.find_first_of(":,;", colon + 1) == std::string_view::npos;
}

class LibsvmReader : public Reader {
 public:
  explicit LibsvmReader(TextStream text) : text_(std::move(text)) {
    source_.description = "LIBSVM format";
    source_.fields = {kLabelColumn, "features"};
  }

 private:
  std::vector<Column> EmptyColumns() override {
    return {{source_.fields[0], NumberColumn()}, {source_.fields[1], SparseColumn()}};
  }

  bool Append(Table& table, ThreadPool& pool) override {
    auto& labels = std::get<NumberColumn>(ColumnsIn(table)[0].cells).values;
    auto& features = std::get<SparseColumn>(ColumnsIn(table)[1].cells);
    ReadLibsvmLines(text_, 1, BlocksAtOnce(pool) * kBytesForThread, pool, pieces_);
    std::size_t entries = features.values.size();
    for (const LibsvmLines& piece : pieces_) {
      RequireFloats(piece);
      entries += piece.values.size();
    }
    MakeRoom(features.indices, entries);
    MakeRoom(features.values, entries);
    for (const LibsvmLines& piece : pieces_) {
      for (std::size_t row = 0; row < piece.rows(); ++row) {
        SetLine(table, labels.size(), piece.lines[row]);
        labels.push_back(piece.labels[row]);
        features.starts.push_back(features.indices.size() + piece.starts[row + 1]);
      }
      features.indices.insert(features.indices.end(), piece.indices.begin(), piece.indices.end());
      features.values.insert(features.values.end(), piece.values.begin(), piece.values.end());
    }
    return !pieces_.empty();
  }

  [[nodiscard]] double Progress() const override { return text_.bytes().Progress(); }

  bool EndBeforeFault() override { return text_.EndBeforeFault(); }

  void RequireFloats(const LibsvmLines& piece) const {
    const auto huge =
        std::ranges::find_if(piece.values, [](double x) { return std::abs(x) > FLT_MAX; });
    if (huge == piece.values.end()) return;
    const auto after = std::ranges::upper_bound(
        piece.starts, static_cast<std::size_t>(huge - piece.values.begin()));
    Fail("{}, line {}: the value {} is beyond the limit of {:.2g}; use larger units", source_.name,
         piece.lines[after - piece.starts.begin() - 1], *huge, FLT_MAX);
  }

  TextStream text_;
  std::vector<LibsvmLines> pieces_;
};

// The first line with more than a label decides, unless an option shows that a table is meant.
bool LooksLikeLibsvm(DataFile& file) {
  if (file.options.delimiter || file.options.header) return false;
  CsvTokenizer line(file.text().Peek(kSniffedBytes), kWords);
  while (line.NextRecord()) {
    std::string_view word = TakeWord(line);
    const bool labelled = LibsvmNumber(word) || IsLabelList(word);
    if (labelled) word = TakeWord(line);
    if (word.empty()) continue;
    if (word.starts_with("qid:")) return true;  // so that the message is about this format
    const std::string_view next = TakeWord(line);
    // A tab-separated number and time.
    if (labelled && next.empty() && word.data()[-1] == '\t') return false;
    return LooksLikePair(word) && (next.empty() || next.find(':') != std::string_view::npos);
  }
  return false;
}

}  // namespace

extern const FormatType kLibsvmFormat = {
    Format::kLibsvm,
    "libsvm",
    {.implicit_label = true, .has_lines = true},
    LooksLikeLibsvm,
    [](DataFile& file) -> std::unique_ptr<Reader> {
      return std::make_unique<LibsvmReader>(std::move(file.text()));
    }};

}  // namespace lamella
