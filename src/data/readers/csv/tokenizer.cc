#include "data/readers/csv/tokenizer.h"

#include "base/strings.h"

namespace lamella {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool IsPadding(char c, Dialect dialect) {
  return c == ' ' || (c == '\t' && dialect.delimiter != '\t');
}

// Finds the quote that closes the field which opens at `open`, or returns kNone. A doubled quote is
// text.
std::size_t ClosingQuote(std::string_view text, std::size_t open) {
  std::size_t quote = text.find('"', open + 1);
  while (quote != kNone && text[quote + 1] == '"') quote = text.find('"', quote + 2);
  return quote;
}

bool StartsField(std::string_view text, std::size_t at, Dialect dialect) {
  const std::size_t quote = at;
  while (at > 0 && IsPadding(text[at - 1], dialect)) --at;
  return at == 0 || IsLineEnd(text[at - 1]) || text[at - 1] == dialect.delimiter ||
         (dialect.delimiter == ' ' && at < quote);
}

}  // namespace

std::size_t WholeRecords(std::string_view text, Dialect dialect) {
  if (!dialect.quotes) return text.size();
  std::size_t whole = 0;
  for (std::size_t at = 0;;) {
    const std::size_t quote = text.find('"', at);
    if (quote == kNone) return text.size();
    const std::size_t line_end = text.substr(at, quote - at).find_last_of("\r\n");
    if (line_end != kNone) whole = at + line_end + 1;
    const std::size_t last = StartsField(text, quote, dialect) ? ClosingQuote(text, quote) : quote;
    if (last == kNone) return whole;
    at = last + 1;
  }
}

bool CsvTokenizer::TakeBlankLine() {
  SkipPadding();
  if (!IsLineEnd(*at_)) return false;
  FinishField();
  return true;
}

bool CsvTokenizer::TakeLine(std::string_view text) {
  std::string_view rest(at_, end_);
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  if (!rest.starts_with(text) || rest.size() == text.size() || !IsLineEnd(rest[text.size()])) {
    return false;
  }
  at_ = &rest[text.size()];
  lines_ += CountLines(text);
  FinishField();
  return true;
}

bool CsvTokenizer::TakeEmptyRow() {
  const char* end = at_;
  while (*end == dialect_.delimiter || IsPadding(*end, dialect_)) ++end;
  if (!IsLineEnd(*end)) return false;
  at_ = end;
  FinishField();
  return true;
}

std::string_view CsvTokenizer::TakeField() {
  SkipPadding();
  if (*at_ == '"' && dialect_.quotes) return TakeQuoted();
  const char* start = at_;
  while (!EndsField(*at_)) ++at_;
  const std::string_view field = Trim({start, at_});
  FinishField();
  return field;
}

std::vector<std::string> CsvTokenizer::TakeFields() {
  std::vector<std::string> fields;
  while (HasField()) {
    const std::string_view field = TakeField();
    if (fields.size() <= kMostFields) fields.emplace_back(field);
  }
  return fields;
}

void CsvTokenizer::SkipPadding() {
  while (IsPadding(*at_, dialect_)) ++at_;
}

std::string_view CsvTokenizer::TakeQuoted() {
  const std::string_view rest(at_, end_);
  const std::size_t close = ClosingQuote(rest, 0);
  if (close != kNone) at_ += close + 1;
  const bool spaced = close != kNone && EndsField(*at_);
  SkipPadding();
  if (!spaced && !EndsField(*at_)) {
    throw BadText{rest.data(),
                  "a quote opens a field here, but none closes it at the field's end; mend the "
                  "field, or add --quotes no if quotes are plain text in this file"};
  }
  std::string_view field = rest.substr(1, close - 1);
  lines_ += CountLines(field);
  if (field.find('"') != kNone) {
    std::string& text = unescaped_.emplace_back();
    for (std::size_t i = 0; i < field.size(); i += field[i] == '"' ? 2 : 1) text += field[i];
    field = text;
  }
  FinishField();
  return field;
}

void CsvTokenizer::FinishField() {
  if (dialect_.delimiter == ' ') SkipPadding();
  if (!IsLineEnd(*at_)) {
    if (dialect_.delimiter != ' ') ++at_;
    return;
  }
  at_ += std::string_view(at_, end_).starts_with("\r\n") ? 2 : 1;
  in_record_ = false;
  ++lines_;
}

}  // namespace lamella
