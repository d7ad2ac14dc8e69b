#include "features/levels.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "data/numbers.h"
#include "features/examples.h"
#include "features/spellings.h"

namespace lamella {
namespace {

std::string LooseForm(std::string_view spelling) {
  const std::optional<double> value = LevelValue(spelling);
  return value ? fmt::format("{}", *value + 0.0) : Folded(Tidied(spelling));  // -0 + 0 is 0
}

}  // namespace

std::optional<double> LevelValue(std::string_view level) {
  const Parsed cell = ParseCell(level, {});
  // Long codes that differ may round to the same double.
  if (cell.kind != Parsed::Kind::kNumber || std::abs(cell.value) >= 0x1p53) return std::nullopt;
  return cell.value;
}

std::vector<std::uint32_t> LevelMatcher::Match(std::span<const std::string> levels,
                                               const Dictionary& spellings) const {
  constexpr std::array<std::string (*)(std::string_view), kForms> kFormsOf = {
      [](std::string_view spelling) { return std::string(spelling); }, Tidied, LooseForm};
  std::vector<std::uint32_t> matches(spellings.size(), kNoLevel);
  for (std::size_t form = 0; form < kForms && std::ranges::count(matches, kNoLevel) > 0; ++form) {
    Index& index = (*indices_)[form];
    std::call_once(index.built, [&] {
      for (std::uint32_t level = 0; level < levels.size(); ++level) {
        const std::uint32_t code = index.forms.Add(kFormsOf[form](levels[level]));
        if (code < index.levels.size()) {
          index.levels[code] = kNoLevel;
        } else {
          index.levels.push_back(level);
        }
      }
    });
    for (std::size_t i = 0; i < spellings.size(); ++i) {
      if (matches[i] != kNoLevel) continue;
      if (const auto code = index.forms.Find(kFormsOf[form](spellings[i]))) {
        matches[i] = index.levels[*code];
      }
    }
  }
  if (std::ranges::count(matches, kNoLevel) == 0) return matches;
  const std::vector<std::optional<bool>> truths = TruthsOf(levels);
  for (std::size_t i = 0; i < spellings.size() && !truths.empty(); ++i) {
    if (matches[i] != kNoLevel) continue;
    const std::optional<bool> truth = ParseTruth(LooseForm(spellings[i]));
    if (truth) matches[i] = std::ranges::find(truths, truth) - truths.begin();
  }
  return matches;
}

}  // namespace lamella
