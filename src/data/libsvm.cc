// Reads LIBSVM's format: on each line a label, then index:value pairs, and perhaps a # comment.

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/formats.h"
#include "data/splitter.h"

namespace lamella {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr Dialect kWords = {.delimiter = ' ', .quotes = false};

// The next word of the line, or nothing if it has ended or only a comment is left.
std::string_view TakeWord(Splitter& line) {
  const std::string_view word = line.HasField() ? line.TakeField() : "";
  if (!word.starts_with('#')) return word;
  while (line.HasField()) line.TakeField();
  return "";
}

template <class T>
bool ParseFinite(std::string_view text, T& value) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [stop, error] = fast_float::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && stop == text.end() && std::isfinite(value);
}

// An index and one colon. A time of day has a leading zero or a second colon.
bool LooksLikePair(std::string_view word) {
  const std::size_t colon = word.find_first_not_of("0123456789");
  return colon > 0 && colon < word.size() && word[colon] == ':' && (colon == 1 || word[0] != '0') &&
         word.find_first_of(":,;", colon + 1) == std::string_view::npos;
}

using Entry = std::pair<std::uint32_t, float>;

Entry ParseEntry(std::string_view word) {
  Entry entry;
  const auto [colon, error] = std::from_chars(word.begin(), word.end(), entry.first);
  if (error == std::errc::result_out_of_range) {
    throw BadText{word.data(), fmt::format("the index in {} is above the limit of {}", Quoted(word),
                                           UINT32_MAX)};
  }
  if (error != std::errc() || colon == word.end() || *colon != ':' ||
      !ParseFinite({colon + 1, word.end()}, entry.second)) {
    throw BadText{word.data(), fmt::format("{} is not index:value with a finite value; mend it, or "
                                           "add --format table if this is no LIBSVM file",
                                           Quoted(word))};
  }
  return entry;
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

  bool Append(const Builder& builder, Team& /*team*/) override {
    const std::string_view text = text_.Peek(kChunkBytes);
    auto& labels = std::get<NumberColumn>(builder.columns()[0].cells).values;
    auto& features = std::get<SparseColumn>(builder.columns()[1].cells);
    Splitter line(text, kWords);
    try {
      while (line.NextRecord()) {
        const std::size_t number = text_.line() + line.lines();
        std::string_view word = TakeWord(line);
        if (word.empty()) continue;
        double label = std::numeric_limits<double>::quiet_NaN();  // rows to predict may have none
        if (word.find(':') == std::string_view::npos) {
          if (!ParseFinite(word, label)) {
            throw BadText{word.data(), fmt::format("the label {} is not a number", Quoted(word))};
          }
          word = TakeWord(line);
        }
        AppendEntries(word, line, features);
        builder.SetLine(labels.size(), number);
        labels.push_back(label);
      }
    } catch (const BadText& fault) {
      text_.Fail(fault);
    }
    text_.Skip(text.size(), line.lines());
    return !text.empty();
  }

  void AppendEntries(std::string_view first, Splitter& line, SparseColumn& features) {
    entries_.clear();
    for (std::string_view word = first; !word.empty(); word = TakeWord(line)) {
      entries_.push_back(ParseEntry(word));
    }
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
    const auto twice = std::ranges::adjacent_find(entries_, {}, &Entry::first);
    if (twice != entries_.end()) {
      throw BadText{first.data(), fmt::format("index {} comes twice; keep one", twice->first)};
    }
    for (const auto& [index, value] : entries_) {
      if (value == 0) continue;
      features.indices.push_back(index);
      features.values.push_back(value);
    }
    features.starts.push_back(features.indices.size());
  }

  TextStream text_;
  std::vector<Entry> entries_;
};

}  // namespace

// The first line with more than a label decides.
bool LooksLikeLibsvm(std::string_view first_lines) {
  Splitter line(first_lines, kWords);
  while (line.NextRecord()) {
    std::string_view word = TakeWord(line);
    double label = 0;
    const bool labelled = ParseFinite(word, label);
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
