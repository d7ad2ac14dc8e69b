#include "data/parse/odd_cells.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/parse/numbers.h"

namespace lamella {

void OddCells::Add(std::size_t row, std::string_view cell) {
  rows_.push_back(row);
  cells_.codes.push_back(cells_.levels.Add(cell));
}

// Whether the column stays numeric. A few stray words are the usual case, which this decides
// without formatting the whole column as text.
bool OddCells::LeaveNumbers(const NumberColumn& column, const NumberStyle& style) const {
  CellCounts cell_counts = CellCounts::Of(cells_, style);
  if (cell_counts.NeedsSpellings()) return false;
  std::set<double> distinct;
  cell_counts.numbers.cells = column.ambiguous.count;
  for (std::size_t row = 0; row < column.values.size(); ++row) {
    if (std::isnan(column.values[row])) continue;
    ++cell_counts.numbers.cells;
    if (distinct.size() <= CellCounts::kFewNumbers) distinct.insert(column.values[row]);
  }
  cell_counts.numbers.distinct += distinct.size();
  return cell_counts.MostlyNumbers();
}

std::optional<TextColumn> OddCells::RestoreText(const NumberColumn& column,
                                                const NumberStyle& style) const {
  if (rows_.size() == 0 || LeaveNumbers(column, style)) return std::nullopt;
  TextColumn text;
  for (std::size_t row = 0, next = 0; row < column.values.size(); ++row) {
    if (next < rows_.size() && rows_[next] == row) {
      text.codes.push_back(text.levels.Add(cells_[next++]));
      continue;
    }
    std::string cell = NumberToString(column.values[row]);
    if (style.decimal == DecimalMark::kComma) std::ranges::replace(cell, '.', ',');
    text.codes.push_back(text.levels.Add(cell));
  }
  return text;
}

}  // namespace lamella
