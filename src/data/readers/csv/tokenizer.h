#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>

#include "data/readers/text_stream.h"

namespace lamella {

struct Dialect {
  char delimiter = ',';  // a space stands for any run of spaces and tabs
  bool quotes = true;
};

// The length of the whole records at the start of `text`, which must end with a line end.
std::size_t WholeRecords(std::string_view text, Dialect dialect);

// Splits records into fields as RFC 4180 says, but allows padding around a field, any kind of line
// end, and quotes inside a field that did not start with one. Throws BadText for a broken quote.
class CsvTokenizer {
 public:
  // `text` must end with a line end, which spares the loops a test for its end.
  CsvTokenizer(std::string_view text, Dialect dialect)
      : at_(text.data()), end_(text.data() + text.size()), dialect_(dialect) {}

  // Starts the next record, if there is one. Requires that the last has no field left.
  bool NextRecord() { return in_record_ = at_ != end_; }
  [[nodiscard]] bool HasField() const { return in_record_; }

  // Takes a blank line, if that is what the record is.
  bool TakeBlankLine();

  // Takes the record if that is all that it holds.
  bool TakeLine(std::string_view text);

  // Takes the record if it has only delimiters and padding.
  bool TakeEmptyRow();

  // The view lasts as long as the text and this splitter do.
  std::string_view TakeField();

  // Takes the next field only if it is a bare finite number, as most are, in one pass over it.
  bool TakeNumber(char decimal_mark, double& value) {
    const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
    const auto [stop, error] = fast_float::from_chars_advanced(at_, end_, value, options);
    if (error != std::errc() || !std::isfinite(value)) return false;
    if (*stop == dialect_.delimiter && *stop != ' ') {
      at_ = stop + 1;
      return true;
    }
    if (!EndsField(*stop)) return false;
    at_ = stop;
    FinishField();
    return true;
  }

  [[nodiscard]] const char* place() const { return at_; }
  [[nodiscard]] std::size_t lines() const { return lines_; }  // line ends passed so far

 private:
  [[nodiscard]] bool EndsField(char c) const {
    return c == dialect_.delimiter || IsLineEnd(c) || (c == '\t' && dialect_.delimiter == ' ');
  }
  void SkipPadding();
  std::string_view TakeQuoted();
  void FinishField();

  const char* at_;
  const char* end_;
  Dialect dialect_;
  bool in_record_ = false;
  std::size_t lines_ = 0;
  std::deque<std::string> unescaped_;
};

}  // namespace lamella
