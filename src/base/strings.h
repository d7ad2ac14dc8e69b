#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "lamella/base/text.h"

namespace lamella {

// `text` without spaces and tabs at either end.
inline std::string_view Trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

// Both are for ASCII alone.
constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// The offset of the first byte that is not UTF-8 text, or npos. A zero byte is not text.
std::size_t FindNonText(std::string_view bytes);

// Zero if the text starts with none, as in the middle of one.
char32_t FirstCharacter(std::string_view text);

// Unicode's form C, in which an accented letter has only one spelling.
std::string Composed(std::string_view text);

// Form KC, in which wide letters and no-break spaces are plain ones too.
std::string Plain(std::string_view text);

// A form in which spellings that differ only in letter case or Unicode form are equal.
std::string Folded(std::string_view text);

// For messages: 'text', printable and cut to a readable length.
std::string Quoted(std::string_view text);

// For messages: 'a', 'b' and 'c'. A long list is cut short.
std::string QuotedList(std::span<const std::string> items);

}  // namespace lamella
