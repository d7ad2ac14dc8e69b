#include "features/categories/matcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "data/parse/numbers.h"
#include "data/parse/units.h"
#include "features/categories/spellings.h"
#include "features/examples.h"

namespace lamella {

std::string LooseForm(std::string_view spelling) {
  const std::optional<double> value = CategoryValue(spelling);
  if (!value) return Folded(NormalizeSpelling(spelling));
  const std::string unit = SplitUnit(spelling).value_or(NumberWithUnit()).unit;
  return fmt::format("{}{}", *value + 0.0, unit == "%" ? "" : unit);  // -0 + 0 is 0
}

std::optional<double> CategoryValue(std::string_view category) {
  const ParsedCell cell = ParseCell(category, {});
  if (cell.kind != ParsedCell::Kind::kNumber || cell.is_bound) return std::nullopt;
  // Long codes that differ may round to the same double.
  if (std::abs(cell.value) >= kLargestExactWhole) return std::nullopt;
  return cell.value;
}

std::vector<std::uint32_t> CategoryMatcher::Match(std::span<const std::string> categories,
                                                  const Dictionary& spellings) const {
  constexpr std::array<std::string (*)(std::string_view), kForms> kFormsOf = {
      [](std::string_view spelling) { return std::string(spelling); }, Composed, NormalizeSpelling,
      LooseForm};
  std::vector<std::uint32_t> matches(spellings.size(), kNoCategory);
  const std::size_t forms = exact_ ? 2 : kForms;
  for (std::size_t form = 0; form < forms && std::ranges::count(matches, kNoCategory) > 0; ++form) {
    Index& index = (*indices_)[form];
    std::call_once(index.built, [&] {
      for (std::uint32_t category = 0; category < categories.size(); ++category) {
        const std::uint32_t code = index.forms.Add(kFormsOf[form](categories[category]));
        if (code < index.categories.size()) {
          index.categories[code] = kNoCategory;
        } else {
          index.categories.push_back(category);
        }
      }
    });
    for (std::size_t i = 0; i < spellings.size(); ++i) {
      if (matches[i] != kNoCategory) continue;
      if (const auto code = index.forms.Find(kFormsOf[form](spellings[i]))) {
        matches[i] = index.categories[*code];
      }
    }
  }
  if (exact_ || std::ranges::count(matches, kNoCategory) == 0) return matches;
  const std::vector<std::optional<bool>> booleans = AsBooleans(categories);
  for (std::size_t i = 0; i < spellings.size() && !booleans.empty(); ++i) {
    if (matches[i] != kNoCategory) continue;
    const std::optional<bool> boolean = ParseBoolean(LooseForm(spellings[i]));
    if (boolean) matches[i] = std::ranges::find(booleans, boolean) - booleans.begin();
  }
  return matches;
}

}  // namespace lamella
