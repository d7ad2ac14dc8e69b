#include "features/encoding_warnings.h"

#include "base/diagnostics.h"
#include "base/strings.h"

namespace lamella {

EncodingWarnings& EncodingWarnings::Discard() {
  static EncodingWarnings sink;
  return sink;
}

void EncodingWarnings::Add(const std::string& column, const Tally& tally) {
  if (this == &Discard()) return;
  const auto [own, is_new] =
      tallies_.try_emplace({tally.problem.rank, tally.problem.code, column}, tally);
  if (!is_new) own->second.count += tally.count;
}

void EncodingWarnings::Add(const CellProblem& problem, const Table& table,
                           const std::string& column, const Strays& cells) {
  if (cells.count == 0) return;
  Add(column, {problem, cells.count, table.Where(cells.first_row), cells.words[0]});
}

void EncodingWarnings::AddUnparsedCells(const Table& table, const std::string& column,
                                        const NumberColumn& numbers) {
  Add(kNotANumber, table, column, numbers.strays);
  Add(kUpperBound, table, column, numbers.bounds);
}

void EncodingWarnings::Add(const EncodingWarnings& other, const std::string& column) {
  for (const auto& [key, tally] : other.tallies_) {
    if (std::get<std::string>(key) == column) Add(column, tally);
  }
}

void EncodingWarnings::Drop(const CellProblem& problem) {
  std::erase_if(tallies_, [&](const auto& item) {
    return std::get<std::string_view>(item.first) == problem.code;
  });
}

std::size_t EncodingWarnings::CellsIn(const std::string& column) const {
  std::size_t count = 0;
  for (const auto& [key, tally] : tallies_) {
    if (std::get<std::string>(key) == column) count += tally.count;
  }
  return count;
}

Diagnostics EncodingWarnings::ToDiagnostics() const {
  Diagnostics diagnostics;
  for (const auto& [key, tally] : tallies_) {
    diagnostics.push_back(
        Warning(tally.problem.code, "column {} has {} with {}, {}; the first is {} in {}",
                Quoted(std::get<std::string>(key)), Count(tally.count, "cell"), tally.problem.cause,
                tally.problem.treatment, Quoted(tally.first_cell), tally.first_place));
  }
  return diagnostics;
}

}  // namespace lamella
