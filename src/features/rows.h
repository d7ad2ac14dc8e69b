#pragma once

// Rows selects some rows of a table, such as a training set or a fold, together with their sample
// weights. Encoders are fitted on a Rows, so that held-out rows cannot influence them.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "features/scaler.h"
#include "lamella/data/table.h"

namespace lamella {

struct Rows {
  // Indices into the table, in ascending order.
  std::vector<std::uint32_t> indices;
  std::shared_ptr<const NumberColumn> weights;  // for every row of the table; null if all are 1

  static Rows AllOf(const Table& table) { return First(table.rows()); }
  static Rows First(std::size_t count) {
    Rows rows{std::vector<std::uint32_t>(count), nullptr};
    std::iota(rows.indices.begin(), rows.indices.end(), 0);
    return rows;
  }

  // Returns at most `most` of these rows, evenly spaced.
  [[nodiscard]] Rows Sample(std::size_t most) const {
    Rows sample{std::vector<std::uint32_t>(std::min(most, size())), weights};
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample.indices[i] = indices[i * size() / sample.size()];
    }
    return sample;
  }

  [[nodiscard]] std::size_t size() const { return indices.size(); }
  [[nodiscard]] auto begin() const { return indices.begin(); }
  [[nodiscard]] auto end() const { return indices.end(); }
  [[nodiscard]] double Weight(std::size_t table_row) const {
    return weights ? weights->values[table_row] : 1;
  }
};

// The finite values of `rows`, with the rows' weights. `values` is indexed by the table's row.
template <class Values>
std::vector<WeightedValue> FiniteValues(const Values& values, const Rows& rows) {
  std::vector<WeightedValue> finite;
  finite.reserve(rows.size());
  for (const std::size_t row : rows) {
    if (std::isfinite(values[row])) finite.push_back({values[row], rows.Weight(row)});
  }
  return finite;
}

}  // namespace lamella
