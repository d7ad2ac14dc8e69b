#pragma once

// CsvTokenizer splits delimited text into records and fields. It is hand-written because it must
// count lines across quoted line breaks, and parse plain numbers in the same pass.

#include <fast_float/fast_float.h>

#include <cmath>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/text_stream.h"

namespace lamella {

inline constexpr std::size_t kMostFields = 250'000;

struct Dialect {
  char delimiter = ',';  // a space stands for any run of spaces and tabs
  bool quotes = true;
};

// Returns the length of the whole records at the start of `text`, which must end with a line end.
// That is all of the text unless a quoted field is still open.
std::size_t WholeRecords(std::string_view text, Dialect dialect);

// Follows RFC 4180, but allows padding around a field, any kind of line end, and quotes inside a
// field that did not start with one. Throws BadText for a broken quote.
class CsvTokenizer {
 public:
  // `text` must end with a line end, so that the loops need no test for its end.
  CsvTokenizer(std::string_view text, Dialect dialect)
      : at_(text.data()), end_(text.data() + text.size()), dialect_(dialect) {}

  // Starts the next record, if there is one. Requires that the previous record has no field left.
  bool NextRecord() { return in_record_ = at_ != end_; }
  [[nodiscard]] bool HasField() const { return in_record_; }

  // Each of these three consumes the record and returns true if it matches. This one matches a
  // blank line.
  bool TakeBlankLine();

  // Matches a record that is exactly `text`.
  bool TakeLine(std::string_view text);

  // Matches a record of only delimiters and padding.
  bool TakeEmptyRow();

  // Returns the next field, unquoted and trimmed. The view is valid while the text and this
  // tokenizer are.
  std::string_view TakeField();

  // Consumes the rest of the record, and returns its fields, but no more than kMostFields + 1.
  std::vector<std::string> TakeFields();

  // The fast path: consumes and parses the next field in one pass, but only if it is a plain finite
  // number.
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
  // Owns the text of fields that had doubled quotes.
  std::deque<std::string> unescaped_;
};

}  // namespace lamella
