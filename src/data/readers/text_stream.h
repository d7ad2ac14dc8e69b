#pragma once

// TextStream presents a ByteStream as UTF-8 text in whole lines. It converts other encodings, drops
// a byte-order mark, and tracks line numbers for messages. A reader looks ahead with Peek, and then
// consumes what it has parsed with Skip.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/readers/byte_stream.h"
#include "lamella/base/diagnostic.h"

namespace lamella {

// The most bytes that one line or CSV record may have.
inline constexpr std::size_t kLongestRecord = std::size_t{64} << 20;

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

// Counts the line ends in `text`. LF, CRLF and CR each count once.
std::size_t CountLines(std::string_view text);

// Returns the offset just after the first line end at or after `from`. There must be one.
inline std::size_t AfterLineEnd(std::string_view text, std::size_t from) {
  const std::size_t end = text.find_first_of("\r\n", from);
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

// A parser throws this for a fault at some place in a stream's text. TextStream::Fail turns it into
// an Error that names the line.
struct BadText {
  const char* place;
  Message message;
};

// Throws BadText unless `text` is UTF-8.
void RequireUtf8(std::string_view text);

// The stream drops blank lines at its end, and adds a line end to a last line that lacks one.
class TextStream {
 public:
  TextStream(ByteStream bytes, const std::string& encoding);

  [[nodiscard]] const ByteStream& bytes() const { return bytes_; }

  // Returns whole lines ahead: at least one, and about `size` bytes or more if there are so many.
  // The view is empty at the end, and is valid until the next Peek.
  std::string_view Peek(std::size_t size);

  // Whether the last Peek reached the end of the stream.
  [[nodiscard]] bool complete() const { return ended_; }

  // Whether the file's last line had no end. This is known once the stream is complete.
  [[nodiscard]] bool lacks_last_end() const { return lacks_last_end_; }

  // Moves past the first `size` bytes, which hold `lines` line ends.
  void Skip(std::size_t size, std::size_t lines);

  // The number of the first line ahead.
  [[nodiscard]] std::size_t line() const { return line_; }

  // Throws an Error that gives the file and the line of the fault.
  [[noreturn]] void Fail(const BadText& fault);

  // Calls parse(), and reports any BadText that it throws by Fail.
  template <class Parse>
  void Guard(const Parse& parse) try {
    parse();
  } catch (const BadText& fault) {
    Fail(fault);
  }

  // Ends the stream before the line that Fail last reported. Returns false if Fail has reported
  // none since the last call.
  bool EndBeforeFault();

 private:
  void Fill(std::size_t size);
  void Convert();

  ByteStream bytes_;
  std::unique_ptr<void, int (*)(void*)> converter_;  // an iconv_t, or null for UTF-8
  std::string encoded_;                              // bytes that wait for the converter
  std::string text_;
  std::size_t start_ = 0;  // where the unconsumed text begins
  std::size_t line_ = 1;
  std::optional<std::size_t> fault_at_;
  bool begun_ = false;
  bool ended_ = false;
  bool lacks_last_end_ = false;
};

}  // namespace lamella
