#pragma once

// The CSV reader parses a column as numbers if its first rows look numeric. OddCells remembers the
// text of the cells that parsing loses, which are words and numbers such as 007 or 5%. If later
// rows show the column to be text after all, it can be restored exactly, so a column's type does
// not depend on the order of its rows.

#include <cstddef>
#include <optional>
#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

class OddCells {
 public:
  // Rows must be added in ascending order.
  void Add(std::size_t row, std::string_view cell);

  // Returns the column as text, with these cells back in place, or nothing if it is plainly
  // numeric.
  [[nodiscard]] std::optional<TextColumn> RestoreText(const NumberColumn& column,
                                                      const NumberStyle& style) const;

 private:
  [[nodiscard]] bool LeaveNumbers(const NumberColumn& column, const NumberStyle& style) const;

  Cells<std::size_t> rows_;
  TextColumn cells_;
};

}  // namespace lamella
