#pragma once

// These functions validate, normalise and quote UTF-8 text. None depends on the locale.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "lamella/base/text.h"

namespace lamella {

// Returns `text` without leading and trailing spaces and tabs.
inline std::string_view Trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

// These consider only ASCII characters.
constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsAsciiUpper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool IsAsciiLower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool IsAsciiLetter(char c) { return IsAsciiUpper(c) || IsAsciiLower(c); }
constexpr char AsciiUpper(char c) { return IsAsciiLower(c) ? static_cast<char>(c - 'a' + 'A') : c; }
constexpr char AsciiLower(char c) { return IsAsciiUpper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

// Returns the offset of the first byte that is zero or invalid UTF-8, or npos if there is none.
std::size_t FindNonText(std::string_view bytes);

// Returns the first code point of `text`, or zero if the text does not start with valid UTF-8.
char32_t FirstCharacter(std::string_view text);

// Returns the composed normal form (NFC), in which an accented letter has only one spelling.
std::string Composed(std::string_view text);

// Returns the compatibility normal form (NFKC), which also turns full-width letters and no-break
// spaces into plain ones.
std::string Plain(std::string_view text);

// Returns the case-folded NFKC form, for comparing text regardless of letter case and Unicode form.
std::string Folded(std::string_view text);

// Returns 'text' in quotes for a message, made printable and truncated to a readable length.
std::string Quoted(std::string_view text);

// Returns a list for a message, as 'a', 'b' and 'c'. A long list is truncated.
std::string QuotedList(std::span<const std::string> items);

}  // namespace lamella
