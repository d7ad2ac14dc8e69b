#include "base/strings.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace lamella {
namespace {

struct CodePoint {
  std::int32_t value = -1;  // negative for a byte that starts no character
  std::size_t length = 1;
};

const utf8proc_uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

CodePoint FirstCodePoint(std::string_view text) {
  std::int32_t value = 0;
  const auto length = utf8proc_iterate(Bytes(text), std::ssize(text), &value);
  return length > 0 ? CodePoint{value, static_cast<std::size_t>(length)} : CodePoint{};
}

// Returns whether all bytes are in 1 .. 127. The loop is branch-free, so that it vectorises.
bool IsAsciiText(std::string_view bytes) {
  unsigned char seen = 0;
  for (const char c : bytes) seen |= static_cast<unsigned char>(c | (c - 1));
  return seen < 0x80;
}

std::string Normalized(std::string_view text, int options) {
  if ((options & UTF8PROC_CASEFOLD) == 0 && IsAsciiText(text)) return std::string(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto length =
      utf8proc_map(Bytes(text), std::ssize(text), &mapped,
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, &std::free);
  return length < 0 ? std::string(text) : std::string(mapped, mapped + length);
}

}  // namespace

std::size_t FindNonText(std::string_view bytes) {
  constexpr std::size_t kBlock = 1024;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t end = std::min(at + kBlock, bytes.size());
    if (IsAsciiText(bytes.substr(at, end - at))) at = end;
    while (at < end) {
      const CodePoint point = FirstCodePoint(bytes.substr(at));
      if (point.value <= 0) return at;
      at += point.length;
    }
  }
  return std::string_view::npos;
}

char32_t FirstCharacter(std::string_view text) { return std::max(FirstCodePoint(text).value, 0); }

std::string Composed(std::string_view text) { return Normalized(text, 0); }

std::string Plain(std::string_view text) { return Normalized(text, UTF8PROC_COMPAT); }

std::string Folded(std::string_view text) {
  return Normalized(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
}

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const CodePoint point = FirstCodePoint(text);
    const std::string_view bytes = text.substr(0, point.length);
    if (point.value < 0 || utf8proc_category(point.value) == UTF8PROC_CATEGORY_CC) {
      for (const char c : bytes) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      result += bytes;
    }
    text.remove_prefix(point.length);
  }
  return result;
}

std::size_t DisplayWidth(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const CodePoint point = FirstCodePoint(text);
    width += point.value < 0 ? 1 : utf8proc_charwidth(point.value);
    text.remove_prefix(point.length);
  }
  return width;
}

std::string Quoted(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::size_t end = 0;
  while (end < std::min(text.size(), kLongest)) end += FirstCodePoint(text.substr(end)).length;
  return fmt::format("'{}{}'", Printable(text.substr(0, end)), end < text.size() ? "..." : "");
}

std::string QuotedList(std::span<const std::string> items) {
  constexpr std::size_t kLongest = 15;
  const std::size_t shown = std::min(items.size(), kLongest);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) list += i + 1 == items.size() ? " and " : ", ";
    list += Quoted(items[i]);
  }
  if (shown < items.size()) list += fmt::format(" and {} more", items.size() - shown);
  return list;
}

std::string Count(std::size_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

}  // namespace lamella
