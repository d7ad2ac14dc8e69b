#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

// The words that turned up in a column while it was being read as numbers. They are kept in case
// there prove to be too many, so that a column's kind does not depend on the order of its rows.
class OddCells {
 public:
  // Requires ascending rows.
  void Add(std::size_t row, std::string_view word);

  // The column as text, with its words back in place, unless it is mostly numbers.
  [[nodiscard]] std::optional<TextColumn> AsCategories(const NumberColumn& column) const;

 private:
  Cells<std::size_t> rows_;
  TextColumn words_;
};

}  // namespace lamella
