#include "data/parse/units.h"

#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

bool IsAmong(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

// Removes spaces, signs and brackets from both ends.
std::string_view WithoutSigns(std::string_view text) {
  constexpr std::array<std::string_view, 14> kSigns = {
      " ", "-", "+", "(", ")", ".", ",", "<", "=", "≤", "−", "\u00a0", "\u202f", "\u2009"};
  for (std::size_t before = 0; !text.empty() && before != text.size();) {
    before = text.size();
    for (const std::string_view sign : kSigns) {
      if (text.starts_with(sign[0]) && text.starts_with(sign)) text.remove_prefix(sign.size());
      if (text.ends_with(sign.back()) && text.ends_with(sign)) text.remove_suffix(sign.size());
    }
  }
  return text;
}

// Returns the offset after the last digit of the number whose first digit is at `at`.
std::size_t EndOfNumber(std::string_view cell, std::size_t at) {
  const auto continues = [&](std::string_view mark) {
    return at + mark.size() < cell.size() && IsDigit(cell[at + mark.size()]) &&
           cell.substr(at).starts_with(mark);
  };
  constexpr std::array<std::string_view, 14> kInnerMarks = {
      ".", ",", " ", "'", "’", "\u00a0", "\u202f", "\u2009", "e", "e-", "e+", "E", "E-", "E+"};
  while (true) {
    while (at < cell.size() && IsDigit(cell[at])) ++at;
    const auto* const mark = std::ranges::find_if(kInnerMarks, continues);
    if (mark == kInnerMarks.end()) return at;
    at += mark->size();
  }
}

bool IsCurrency(std::string_view text) {
  return std::ranges::find(kCurrencies, text) != kCurrencies.end();
}

std::string StandardSymbol(std::string_view symbol) {
  if (symbol == "US$" || symbol == "USD") return "$";
  if (symbol == "EUR") return "€";
  if (symbol == "GBP") return "£";
  return std::string(symbol == "JPY" ? "¥" : symbol);
}

bool EndsAnAddress(std::string_view words) {
  const std::string last = Folded(words.substr(words.rfind(' ') + 1));
  return last.ends_with("way") || IsAmong(last, {"street", "st", "road", "rd", "avenue", "ave",
                                                 "lane", "drive", "boulevard", "blvd"});
}

// Whether a cell is a label such as the seat or flat 12A. Letters that often mean degrees or
// multipliers do not count.
bool IsNumberedLabel(std::string_view cell) {
  return cell.find_first_not_of("0123456789") == cell.size() - 1 &&
         std::string_view("ABDE").find(cell.back()) != std::string_view::npos;
}

// Whether a word can be a unit, such as kg, °C, km/h, m2 or sq ft. The endings of 4th and 5 pm
// cannot.
bool IsUnitWord(std::string_view word) {
  constexpr std::size_t kLongest = 16;
  const utf8proc_category_t first =
      utf8proc_category(static_cast<utf8proc_int32_t>(FirstCharacter(word)));
  const bool letter = first >= UTF8PROC_CATEGORY_LU && first <= UTF8PROC_CATEGORY_LO;
  if (word.size() > kLongest || (!letter && first != UTF8PROC_CATEGORY_SO)) return false;
  std::string_view stem = word.substr(0, word.find('/'));
  if (stem.size() > 1 && IsAmong(stem.substr(stem.size() - 2), {"m2", "m3", "t2", "t3"})) {
    stem.remove_suffix(1);
  }
  return std::ranges::none_of(stem, IsDigit) && !EndsAnAddress(word) &&
         !IsAmong(Folded(word), {"st", "nd", "rd", "th", "am", "pm"});
}

// Normalises a unit, so that Kg is kg and years is year. But mW is not MW, and ms is not m.
std::string StandardWord(std::string_view word) {
  const bool milli_or_mega = word.size() <= 2 && AsciiLower(word[0]) == 'm';
  std::string standard = Folded(word);
  if (milli_or_mega) standard[0] = word[0];
  if (standard.size() > 2 && standard.ends_with('s') && word.find('/') == std::string_view::npos) {
    standard.pop_back();
  }
  return standard;
}

// Whether a unit scales its number. Beside 1.2k, a bare 950 is not in thousands.
bool IsMultiplier(std::string_view unit) {
  return IsAmong(unit.substr(unit.rfind(' ') + 1),
                 {"k", "m", "M", "b", "bn", "mn", "Mn", "thousand", "million", "billion"});
}

}  // namespace

std::optional<NumberWithUnit> SplitUnit(std::string_view cell) {
  constexpr std::size_t kLongest = 48;
  if (cell.size() > kLongest) return std::nullopt;
  const std::size_t begin = std::ranges::find_if(cell, IsDigit) - cell.begin();
  if (begin == cell.size()) return std::nullopt;
  const std::string_view before = WithoutSigns(cell.substr(0, begin));
  if (!before.empty() && !IsCurrency(before)) return std::nullopt;
  const std::size_t end = EndOfNumber(cell, begin);
  const std::string_view after = WithoutSigns(cell.substr(end));
  if (after.empty()) return NumberWithUnit{cell, StandardSymbol(before)};
  if (IsSymbolUnit(after)) return NumberWithUnit{cell, StandardSymbol(after)};

  // In 10+ years, 5-door and 7.png, the word is not simply a unit.
  const std::string_view between(cell.data() + end, after.data());
  if (between.find_first_of("+-(,<=.") != std::string_view::npos || !IsUnitWord(after)) {
    return std::nullopt;
  }
  return NumberWithUnit{cell.substr(0, end),
                        (before.empty() ? "" : StandardSymbol(before) + " ") + StandardWord(after)};
}

bool IsSymbolUnit(std::string_view unit) { return unit == "%" || IsCurrency(unit); }

UnitVote::UnitVote(const TextColumn& column, std::span<const std::string> missing,
                   std::span<const std::size_t> counts) {
  const std::vector<std::size_t> all =
      counts.empty() ? CountCategories(column) : std::vector<std::size_t>();
  if (counts.empty()) counts = all;
  std::map<std::string, Tally> tallies;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    const std::string_view cell = column.levels[code];
    if (counts[code] == 0 || IsMissingValue(cell, missing)) continue;
    const std::optional<NumberWithUnit> split = SplitUnit(cell);
    if (!split) {
      others_ += counts[code];
    } else if (!split->unit.empty() || cell.find_first_of("123456789") != std::string::npos) {
      Tally& tally = split->unit.empty() ? bare_ : tallies[split->unit];
      if (tally.cells == 0) tally = {split->unit, std::string(cell)};
      tally.cells += counts[code];
      tally.has_only_labels &= IsNumberedLabel(cell);
    }
  }
  for (auto& [unit, tally] : tallies) units_.push_back(std::move(tally));
  std::ranges::stable_sort(units_, std::greater(), &Tally::cells);
}

std::string UnitVote::Winner() const {
  if (units_.empty() || units_[0].has_only_labels) return "";
  const Tally& commonest = units_[0];
  const std::size_t most_bare = IsMultiplier(commonest.unit) ? 0 : commonest.cells / 9;
  return IsSymbolUnit(commonest.unit) || bare_.cells <= most_bare ? commonest.unit : "";
}

bool UnitVote::MixesPercentages() const { return bare_.cells > 0 && Winner() == "%"; }

std::vector<std::string> UnitVote::ExamplesOfMixture() const {
  constexpr std::size_t kFewUnits = 4;
  std::vector<Tally> ranked = units_;
  if (bare_.cells > 0) ranked.push_back(bare_);
  std::ranges::stable_sort(ranked, std::greater(), &Tally::cells);
  std::size_t in_few = 0;
  std::size_t rest = others_;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    (i < kFewUnits ? in_few : rest) += ranked[i].cells;
  }
  if (ranked.size() < 2 || 9 * rest > in_few) return {};
  return {ranked[0].example, ranked[1].example};
}

}  // namespace lamella
