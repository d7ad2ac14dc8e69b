#include "features/levels.h"

#include <fmt/core.h>

#include <cmath>
#include <unordered_map>

#include "base/strings.h"
#include "data/numbers.h"
#include "features/examples.h"

namespace lamella {
namespace {

std::string LooseForm(std::string_view spelling) {
  const std::optional<double> value = LevelValue(spelling);
  return value ? fmt::format("{}", *value + 0.0) : Folded(Trim(spelling));  // -0 + 0 is 0
}

}  // namespace

std::optional<double> LevelValue(std::string_view level) {
  const Parsed cell = ParseCell(level, {});
  // Long codes that differ may round to the same double.
  if (cell.kind != Parsed::Kind::kNumber || std::abs(cell.value) >= 0x1p53) return std::nullopt;
  return cell.value;
}

std::vector<std::uint32_t> MatchLevels(std::span<const std::string> levels,
                                       const Dictionary& spellings) {
  std::vector<std::uint32_t> matches(spellings.size(), kNoLevel);
  std::size_t exact = 0;
  for (std::uint32_t level = 0; level < levels.size(); ++level) {
    if (const auto spelling = spellings.Find(levels[level])) {
      matches[*spelling] = level;
      ++exact;
    }
  }
  if (exact == spellings.size()) return matches;

  for (const auto form_of : {Composed, LooseForm}) {
    std::unordered_map<std::string, std::uint32_t> forms;
    for (std::uint32_t level = 0; level < levels.size(); ++level) {
      const auto [entry, is_new] = forms.emplace(form_of(levels[level]), level);
      if (!is_new) entry->second = kNoLevel;
    }
    for (std::size_t spelling = 0; spelling < spellings.size(); ++spelling) {
      if (matches[spelling] != kNoLevel) continue;
      const auto entry = forms.find(form_of(spellings[spelling]));
      if (entry != forms.end()) matches[spelling] = entry->second;
    }
  }
  return matches;
}

}  // namespace lamella
