#include "features/categories/spellings.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/append.h"
#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

// Whether letter case is unlikely to matter, as in red, Red and RED, or in names such as p7 and P7.
// In Aa, AaBb or mW it more likely means something.
bool HasCasualCase(std::string_view text) {
  const auto is_letter = [](char c) { return IsAsciiLetter(c) || (c & 0x80) != 0; };
  const bool numbered = !text.empty() && is_letter(text[0]) && IsDigit(text.back());
  if (std::ranges::count_if(text, is_letter) < 3 && !numbered && Folded(text) != "no" &&
      Folded(text) != "ok") {
    return false;
  }
  if (std::ranges::none_of(text, IsAsciiLower)) return true;
  return std::ranges::adjacent_find(
             text, [&](char a, char b) { return is_letter(a) && IsAsciiUpper(b); }) == text.end();
}

// A column of whole numbers that once had a missing value is often saved as 1.0, 2.0 and so on.
// Beside 1.1, though, 1.0 may be a section or a version.
void DropZeroDecimals(std::span<std::string> keys) {
  const auto is_decimal = [](const std::string& key) {
    return key.find('.') != std::string::npos && ParseNumber(key, DecimalMark::kPoint);
  };
  const auto is_fraction = [&](const std::string& key) {
    return !key.ends_with(".0") && is_decimal(key);
  };
  if (std::ranges::any_of(keys, is_fraction)) return;
  for (std::string& key : keys) {
    if (key.size() > 2 && is_decimal(key)) key.resize(key.size() - 2);
  }
}

}  // namespace

std::vector<std::string> KeysOf(std::span<const std::string> spellings, bool merge) {
  if (!merge) return {spellings.begin(), spellings.end()};
  std::vector<std::string> keys;
  std::vector<std::string> folded;
  std::set<std::string> cased;
  for (const std::string& spelling : spellings) {
    folded.push_back(Folded(keys.emplace_back(NormalizeSpelling(spelling))));
    if (!HasCasualCase(keys.back())) cased.insert(folded.back());
  }
  const std::vector<std::optional<bool>> booleans = AsBooleans(spellings);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!cased.contains(folded[i])) keys[i] = std::move(folded[i]);
    if (!booleans.empty() && booleans[i]) keys[i] = *booleans[i] ? "true" : "false";
  }
  DropZeroDecimals(keys);
  return keys;
}

std::vector<std::uint32_t> FirstSpellings(const Dictionary& spellings, bool merge) {
  std::vector<std::string> composed(spellings.size());
  for (std::size_t i = 0; i < composed.size(); ++i) composed[i] = Composed(spellings[i]);
  Dictionary keys;
  std::vector<std::uint32_t> first_with_key;
  std::vector<std::uint32_t> firsts;
  for (const std::string& key : KeysOf(composed, merge)) {
    const std::size_t place = keys.Add(key);
    if (place == first_with_key.size()) first_with_key.push_back(firsts.size());
    firsts.push_back(first_with_key[place]);
  }
  return firsts;
}

TextColumn WithMergedSpellings(const TextColumn& column, bool merge) {
  TextColumn merged;
  std::vector<std::uint32_t> codes = FirstSpellings(column.levels, merge);
  for (std::uint32_t& code : codes) code = merged.levels.Add(column.levels[code]);
  for (std::size_t row = 0; row < column.codes.size(); ++row) {
    merged.codes.push_back(codes[column.codes[row]]);
  }
  return merged;
}

std::string NormalizeSpelling(std::string_view spelling) {
  std::string text(Trim(Plain(spelling)));
  if (text.ends_with('.') && !text.ends_with("..") && !IsMissingValue(text)) text.pop_back();
  return text;
}

std::vector<std::optional<bool>> AsBooleans(std::span<const std::string> spellings) {
  std::vector<std::optional<bool>> booleans;
  std::set<std::string> folded;
  for (const std::string& spelling : spellings) {
    const std::string normalized = NormalizeSpelling(spelling);
    if (!booleans.emplace_back(ParseBoolean(normalized)) && !IsMissingValue(spelling)) return {};
    folded.insert(Folded(normalized));
  }
  // N and F alone may be near and far.
  const bool unclear = (folded.contains("n") && folded.contains("f") &&
                        !(folded.contains("y") && folded.contains("t"))) ||
                       std::ranges::count(booleans, true) == 0 ||
                       std::ranges::count(booleans, false) == 0;
  if (unclear) booleans.clear();
  return booleans;
}

std::vector<Category> MergeSpellings(const Dictionary& spellings, std::span<const double> weights,
                                     bool merge) {
  // Ties are broken by spelling, so the order of the rows plays no part.
  std::map<std::string, double> composed;
  for (std::size_t code = 0; code < weights.size(); ++code) {
    if (weights[code] > 0) composed[Composed(spellings[code])] += weights[code];
  }
  std::vector<std::pair<std::string, double>> ranked(composed.begin(), composed.end());
  std::ranges::stable_sort(ranked, {}, [](const auto& spelling) { return -spelling.second; });
  const auto names = Mapped(ranked, [](const auto& spelling) { return spelling.first; });

  std::vector<Category> categories;
  Dictionary keys;
  for (std::size_t i = 0; const std::string& key : KeysOf(names, merge)) {
    const std::size_t place = keys.Add(key);
    if (place == categories.size()) {
      categories.push_back({names[i]});
    } else {
      categories[place].variants.push_back(names[i]);
    }
    categories[place].weight += ranked[i++].second;
  }
  std::ranges::sort(categories, [](const Category& a, const Category& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.name < b.name;
  });
  return categories;
}

}  // namespace lamella
