#include "formats/c/c_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace lamella::c99 {
namespace {

constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char16_t "
    "char32_t char8_t class co_await co_return co_yield compl complex concept const const_cast "
    "consteval constexpr constinit continue decltype default delete do double dynamic_cast else "
    "enum errno explicit export extern false float for friend goto i386 if imaginary inline int "
    "int32_t linux long math_errhandling mutable namespace new noexcept noreturn not not_eq "
    "nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "restrict return short signed size_t sizeof static static_assert static_cast stderr stdin "
    "stdout struct switch template this thread_local throw true try typedef typeid typename typeof "
    "typeof_unqual union unix unsigned using virtual void volatile wchar_t while xor xor_eq ";

}  // namespace

std::string Identifiers::Add(std::string_view name) {
  constexpr std::size_t kLongest = 48;
  std::string word;
  for (char c : name) {
    c = AsciiLower(c);
    const bool fits = IsDigit(c) || (c >= 'a' && c <= 'z');
    if (fits || (!word.empty() && word.back() != '_')) word += fits ? c : '_';
  }
  word.resize(std::min(word.size(), kLongest));
  if (word.ends_with('_')) word.pop_back();
  if (word.empty() || IsDigit(word[0])) word.insert(0, "x");
  const bool reserved = kReserved.find(fmt::format(" {} ", word)) != std::string_view::npos;
  std::string own = reserved ? word + "_" : word;
  while (!taken_.insert(own).second) own = fmt::format("{}_{}", word, 1 + ++repeats_[word]);
  return own;
}

// A question mark could begin a trigraph, and a star could end a comment.
std::string Literal(std::string_view text) {
  constexpr std::size_t kLongestString = 4095;
  const bool as_list = text.size() > kLongestString;
  std::string literal = as_list ? "(const char[]){" : "\"";
  for (const char c : text) {
    const bool plain =
        c >= ' ' && c <= '~' && std::string_view("\"\\?*").find(c) == std::string_view::npos;
    const std::string escaped = fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    literal += as_list ? fmt::format("'{}', ", escaped) : plain ? std::string(1, c) : escaped;
  }
  return literal + (as_list ? "0}" : "\"");
}

std::string Literal(double number, Storage storage) {
  if (std::isnan(number)) return "NAN";
  if (std::isinf(number)) return number > 0 ? "INFINITY" : "-INFINITY";
  if (storage == Storage::kFloat) return fmt::format("{:#}f", static_cast<float>(number));
  return storage == Storage::kDouble ? fmt::format("{:#}", number) : fmt::format("{:.0f}", number);
}

std::string Initializer(const std::vector<std::string>& items) {
  constexpr std::size_t kWidth = 96;
  std::string text = "{";
  for (std::size_t line = kWidth; const std::string& item : items) {
    if (line + item.size() >= kWidth) {
      text += "\n ";
      line = 0;
    }
    ((text += ' ') += item) += ',';
    line += item.size() + 2;
  }
  return text + "\n}";
}

std::string Arrays::Add(const std::vector<double>& numbers, Storage storage) {
  constexpr std::size_t kNumbersBetweenPolls = 1 << 14;
  constexpr std::array kTypes = {"int8_t", "int16_t", "int32_t", "float", "double"};
  const bool sparse = 16 * std::ranges::count(numbers, 0.0) > 15 * std::ssize(numbers);
  std::vector<std::string> items;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (i % kNumbersBetweenPolls == 0) pool_.StopIfCancelled();
    if (sparse && numbers[i] == 0 && i > 0) continue;
    const std::string item = numbers[i] == 0 ? "0" : Literal(numbers[i], storage);
    items.push_back(sparse ? fmt::format("[{}] = {}", i, item) : item);
  }
  bytes_ += numbers.size() * BytesIn(storage);
  text_ +=
      fmt::format("static const {} k{}[{}] = {};\n", kTypes.at(static_cast<std::size_t>(storage)),
                  count_, numbers.size(), Initializer(items));
  return fmt::format("k{}", count_++);
}

std::string Arrays::Add(const std::vector<std::string>& words) {
  std::vector<std::string> items;
  for (const std::string& word : words) {
    items.push_back(Literal(word));
    bytes_ += 8 + word.size() + 1;
  }
  text_ += fmt::format("static const char *const k{}[{}] = {};\n", count_, items.size(),
                       Initializer(items));
  return fmt::format("k{}", count_++);
}

}  // namespace lamella::c99
