// Lists the likely spellings of a category, for an exported model.

#include <fmt/core.h>
#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "base/append.h"
#include "base/strings.h"
#include "data/parse/numbers.h"
#include "features/categories/matcher.h"
#include "features/categories/spellings.h"

namespace lamella {
namespace {

enum class Capitals { kNone, kFirst, kAfterSpaces, kEachWord, kAll };

std::string WithCapitals(std::string_view text, Capitals capitals) {
  std::string result;
  for (utf8proc_int32_t last = 0, character = 0; !text.empty(); last = character) {
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &character);
    if (length <= 0) break;
    text.remove_prefix(length);
    const bool in_word = utf8proc_islower(last) != 0 || utf8proc_isupper(last) != 0;
    const bool capital = capitals == Capitals::kAll || (capitals != Capitals::kNone && last == 0) ||
                         (capitals == Capitals::kAfterSpaces && last == ' ') ||
                         (capitals == Capitals::kEachWord && !in_word);
    utf8proc_int32_t mapped = capital ? utf8proc_toupper(character) : utf8proc_tolower(character);
    if (mapped == U'σ' && in_word && (text.empty() || text[0] == ' ')) mapped = U'ς';
    std::array<utf8proc_uint8_t, 4> bytes{};
    result.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(mapped, bytes.data()));
  }
  return result;
}

// Unicode's form D, in which macOS saves the names of files.
std::string Decomposed(const std::string& text) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> mapped(
      utf8proc_NFD(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), &std::free);
  return mapped ? reinterpret_cast<const char*>(mapped.get()) : text;
}

}  // namespace

std::vector<std::string> UsualSpellings(std::string_view category) {
  const std::string own(category);
  const std::string normalized = NormalizeSpelling(category);
  const std::string folded = Folded(normalized);  // which has ss for ß
  std::vector<std::string> all = {own, normalized, folded, WithCapitals(folded, Capitals::kAll)};
  for (const Capitals capitals : {Capitals::kNone, Capitals::kFirst, Capitals::kAfterSpaces,
                                  Capitals::kEachWord, Capitals::kAll}) {
    all.push_back(WithCapitals(normalized, capitals));
  }
  for (std::size_t i = 0, count = all.size(); i < count; ++i) all.push_back(Decomposed(all[i]));
  Append(all, {" " + own, own + " ", normalized + "."});
  if (const std::optional<double> value = CategoryValue(category)) {
    Append(all, {NumberToString(*value), fmt::format("{:#}", *value)});
  }
  return all;
}

}  // namespace lamella
