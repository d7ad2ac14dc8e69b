#include "data/readers/libsvm_lines.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "base/diagnostics.h"
#include "base/strings.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestBytesForThread = std::size_t{64} << 10;

constexpr bool IsBlank(char c) { return c == ' ' || c == '\t'; }
constexpr bool EndsWord(char c) { return IsBlank(c) || IsLineEnd(c); }

// Returns where the number ends, or null if no finite one starts here.
const char* TakeNumber(const char* at, const char* end, double& value) {
  if (at != end && *at == '+') ++at;
  const auto [stop, error] = fast_float::from_chars(at, end, value);
  return error == std::errc() && std::isfinite(value) ? stop : nullptr;
}

// Parses up to eight digits without a branch. The length of an index varies so much that the end of
// a loop would be mispredicted. Requires eight readable bytes.
std::uint32_t TakeDigits(const char*& at) {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, at, sizeof(bytes));
  bytes ^= '0' * kEach;
  const int count = std::countr_zero((bytes | (bytes + 0x76 * kEach)) & 0x80 * kEach) / 8;
  at += count;
  bytes = bytes << (32 - 4 * count) << (32 - 4 * count);
  bytes = (bytes * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;  // pairs of digits, and then fours
  bytes = (bytes * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
  return static_cast<std::uint32_t>(bytes * (1 + (std::uint64_t{10'000} << 32)) >> 32);
}

// Parses one block of lines. The text must end with a line end, so that the loops need no test for
// its end.
class Parser {
 public:
  Parser(std::string_view text, std::size_t labels, LibsvmLines& out)
      : at_(text.data()), end_(text.data() + text.size()), labels_(labels), out_(out) {
    out_.labels.clear();
    out_.starts = {0};
    out_.indices.clear();
    out_.values.clear();
    out_.lines.clear();
    const std::size_t entries = text.size() / 4;  // at most, as in "1:1 "
    out_.indices.reserve(entries);
    out_.values.reserve(entries);
  }

  // Numbers the lines from 0, and returns how many there were.
  [[gnu::flatten]] std::size_t Run() {
    std::size_t line = 0;
    for (; at_ != end_; ++line) {
      if (HasWord()) {
        TakeRow();
        out_.lines.push_back(line);
      }
      at_ += *at_ == '\r' && at_ + 1 != end_ && at_[1] == '\n' ? 2 : 1;
    }
    return line;
  }

 private:
  // Moves to the next word of the line, or else to its end.
  bool HasWord() {
    while (IsBlank(*at_)) ++at_;
    if (*at_ == '#') at_ = std::find_if(at_, end_, IsLineEnd);
    return !IsLineEnd(*at_);
  }

  [[nodiscard]] std::string_view Word() const { return {at_, std::find_if(at_, end_, EndsWord)}; }

  [[noreturn]] void FailForLabel() const {
    if (!IsLabelList(Word())) {
      throw BadText{at_, MakeMessage("the label {} is not a number", Quoted(Word()))};
    }
    throw BadText{at_, MakeMessage("this row has several labels, {}, and Lamella does not read "
                                   "multi-label LIBSVM files; write one file for each label, or "
                                   "use lamella's --format table if this is no LIBSVM file",
                                   Quoted(Word()))};
  }

  void TakeRow() {
    const char* const start = at_;
    for (std::size_t i = 0; i < labels_; ++i) {
      double& label = out_.labels.emplace_back(std::numeric_limits<double>::quiet_NaN());
      if (!HasWord() || Word().find(':') != std::string_view::npos) continue;
      const char* stop = TakeNumber(at_, end_, label);
      if (stop == nullptr || !EndsWord(*stop)) FailForLabel();
      at_ = stop;
    }
    bool ascending = true;
    bool plain = true;
    for (std::int64_t last = -1; HasWord(); last = out_.indices.back()) {
      if (plain && TakePlainEntries(last)) continue;
      plain = false;
      TakeEntry();
      ascending &= out_.indices.back() > last;
    }
    if (!ascending) SortRow(start);
    out_.starts.push_back(out_.indices.size());
  }

  // The fast path takes a run of ascending entries such as 123:-4.567, and returns whether there
  // was one. Their digits fit in a double, so one division rounds them correctly.
  bool TakePlainEntries(std::int64_t last) {
    static constexpr std::array kTens = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};
    std::array<std::uint32_t, 64> indices;
    std::array<double, indices.size()> values;
    std::size_t count = 0;
    const char* taken = at_;
    for (const char* at = at_; count < indices.size() && end_ - at > 20 && IsDigit(*at); ++at) {
      const std::uint32_t index = TakeDigits(at);
      if (*at != ':' || index <= last) break;
      const bool negative = at[1] == '-';
      at += negative ? 2 : 1;
      if (!IsDigit(*at)) break;
      double value = *at++ - '0';
      if (*at == '.') {
        const char* const first = ++at;
        const std::uint32_t decimals = TakeDigits(at);
        value = (value * kTens[at - first] + decimals) / kTens[at - first];
      }
      if (!EndsWord(*at)) break;
      last = indices[count] = index;
      values[count++] = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) |
                                              std::uint64_t{negative} << 63);
      taken = at;
      if (*at != ' ') break;
    }
    at_ = taken;
    out_.indices.insert(out_.indices.end(), indices.begin(), indices.begin() + count);
    out_.values.insert(out_.values.end(), values.begin(), values.begin() + count);
    return count > 0;
  }

  void TakeEntry() {
    std::uint64_t index = 0;
    const char* colon = at_;
    for (; IsDigit(*colon) && index <= UINT32_MAX; ++colon) index = 10 * index + (*colon - '0');
    if (index > UINT32_MAX) {
      throw BadText{
          at_, MakeMessage("the index in {} is above the limit of {}", Quoted(Word()), UINT32_MAX)};
    }
    double value = 0;
    const char* stop = colon != at_ && *colon == ':' ? TakeNumber(colon + 1, end_, value) : nullptr;
    if (stop == nullptr || !EndsWord(*stop)) {
      throw BadText{at_, MakeMessage("{} is not index:value with a finite value; mend it, or "
                                     "use lamella's --format table if this is no LIBSVM file",
                                     Quoted(Word()))};
    }
    out_.indices.push_back(static_cast<std::uint32_t>(index));
    out_.values.push_back(value);
    at_ = stop;
  }

  void SortRow(const char* start) {
    const std::size_t first = out_.starts.back();
    std::vector<std::pair<std::uint32_t, double>> entries;
    for (std::size_t i = first; i < out_.indices.size(); ++i) {
      entries.emplace_back(out_.indices[i], out_.values[i]);
    }
    std::ranges::sort(entries);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i > 0 && entries[i].first == entries[i - 1].first) {
        throw BadText{start, MakeMessage("index {} comes twice; keep one", entries[i].first)};
      }
      std::tie(out_.indices[first + i], out_.values[first + i]) = entries[i];
    }
  }

  const char* at_;
  const char* end_;
  std::size_t labels_;
  LibsvmLines& out_;
};

}  // namespace

void ReadLibsvmLines(TextStream& text, std::size_t labels, std::size_t bytes, ThreadPool& pool,
                     std::vector<LibsvmLines>& pieces) {
  bytes = std::min<std::size_t>(bytes, 16 << 20);
  const std::string_view ahead = text.Peek(bytes);
  if (ahead.empty()) return pieces.clear();
  bytes = std::min(bytes, ahead.size());
  const std::size_t count = std::clamp<std::size_t>(bytes / kFewestBytesForThread, 1, pool.size());
  const auto cut = [&](std::size_t piece) -> std::size_t {
    return piece == 0 ? 0 : AfterLineEnd(ahead, bytes * piece / count - 1);
  };
  pieces.resize(count);
  std::vector<std::size_t> lines(count);
  text.Guard([&] {
    pool.Run(count, [&](std::size_t i) {
      LibsvmLines piece = std::move(pieces[i]);  // a local copy avoids false sharing
      lines[i] = Parser(ahead.substr(cut(i), cut(i + 1) - cut(i)), labels, piece).Run();
      pieces[i] = std::move(piece);
    });
  });
  std::size_t passed = 0;
  for (std::size_t i = 0; i < count; passed += lines[i++]) {
    for (std::size_t& line : pieces[i].lines) line += text.line() + passed;
  }
  text.Skip(cut(count), passed);
}

std::optional<double> LibsvmNumber(std::string_view word) {
  double value = 0;
  if (word.empty() || TakeNumber(word.begin(), word.end(), value) != word.end()) {
    return std::nullopt;
  }
  return value;
}

bool IsLabelList(std::string_view word) {
  if (word.find(',') == std::string_view::npos) return false;
  for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = word.find(',', start);
    if (!LibsvmNumber(word.substr(start, end - start))) return false;
  }
  return true;
}

}  // namespace lamella
