#include "features/encoding_warnings.h"

#include <fmt/core.h>

#include <array>

#include "base/strings.h"

namespace lamella {

void EncodingWarnings::Add(Kind kind, const Table& table, const std::string& column,
                           const Strays& cells) {
  if (cells.count == 0) return;
  Tally& tally = tallies_[{kind, column}];
  if (tally.count == 0) tally = {0, table.Where(cells.first_row), cells.words[0]};
  tally.count += cells.count;
}

void EncodingWarnings::AddUnparsedCells(const Table& table, const std::string& column,
                                        const NumberColumn& numbers) {
  Add(Kind::kNotANumber, table, column, numbers.strays);
  Add(Kind::kBound, table, column, numbers.bounds);
}

void EncodingWarnings::Add(const EncodingWarnings& other, const std::string& column) {
  for (const auto& [key, tally] : other.tallies_) {
    if (key.second != column) continue;
    const auto [own, is_new] = tallies_.emplace(key, tally);
    if (!is_new) own->second.count += tally.count;
  }
}

void EncodingWarnings::Drop(Kind kind) {
  std::erase_if(tallies_, [&](const auto& item) { return item.first.first == kind; });
}

std::size_t EncodingWarnings::CellsIn(const std::string& column) const {
  std::size_t count = 0;
  for (const auto& [key, tally] : tallies_) count += key.second == column ? tally.count : 0;
  return count;
}

std::vector<std::string> EncodingWarnings::Notes() const {
  struct Wording {
    std::string_view cause;
    std::string_view treatment;
  };
  constexpr std::array<Wording, 10> kWordings = {{
      {"no finite number", "taken as gaps"},
      {"only an upper bound", "taken as half of that bound"},
      {"no date or time", "taken as gaps"},
      {"no path", "taken as blank images"},
      {"a length or a symbol that training did not have", "taken as far as they fit"},
      {"a level that the model does not know", "taken as none of its levels"},
      {"an index that no training row had", "passed over"},
      {"a class that the model does not know", "counted as errors"},
      {"a value far from what the other rows suggest",
       "so the fit did not learn from those rows (--outliers keep makes it)"},
      {"a value far outside the range of training", "so those predictions are extrapolated"},
  }};
  std::vector<std::string> notes;
  for (const auto& [key, tally] : tallies_) {
    const auto& [cause, treatment] = kWordings.at(static_cast<std::size_t>(key.first));
    notes.push_back(fmt::format("column {} has {} with {}, {}; the first is {} in {}",
                                Quoted(key.second), Count(tally.count, "cell"), cause, treatment,
                                Quoted(tally.first_word), tally.first_place));
  }
  return notes;
}

}  // namespace lamella
