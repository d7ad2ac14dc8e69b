#include "data/odd_cells.h"

#include <cmath>
#include <set>

#include "data/numbers.h"

namespace lamella {

void OddCells::Add(std::size_t row, std::string_view word) {
  rows_.push_back(row);
  words_.codes.push_back(words_.levels.Add(word));
}

std::optional<TextColumn> OddCells::AsCategories(const NumberColumn& column) const {
  if (column.strays.count == 0) return std::nullopt;
  Census census = Census::Of(words_, {});
  std::set<double> distinct;
  for (std::size_t row = 0; row < column.values.size(); ++row) {
    if (std::isnan(column.values[row])) continue;
    ++census.numbers.cells;
    if (distinct.size() <= Census::kFewNumbers) distinct.insert(column.values[row]);
  }
  census.numbers.distinct += distinct.size();
  if (census.MostlyNumbers()) return std::nullopt;

  TextColumn text;
  for (std::size_t row = 0, next = 0; row < column.values.size(); ++row) {
    const bool odd = next < rows_.size() && rows_[next] == row;
    text.codes.push_back(odd ? text.levels.Add(words_[next++])
                             : text.levels.Add(Spelled(column.values[row])));
  }
  return text;
}

}  // namespace lamella
