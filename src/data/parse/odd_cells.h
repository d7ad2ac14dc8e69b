#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

// The cells of a column that is being read as numbers whose values do not tell how they were
// spelled: words, and numbers such as 007 or 5%. They are kept in case the column proves to be
// text, so that its kind does not depend on the order of its rows.
class OddCells {
 public:
  // Requires ascending rows.
  void Add(std::size_t row, std::string_view cell);

  // The column as text, with these cells back in place, unless it is plainly numbers.
  [[nodiscard]] std::optional<TextColumn> RestoreText(const NumberColumn& column,
                                                      const NumberStyle& style) const;

 private:
  [[nodiscard]] bool LeaveNumbers(const NumberColumn& column, const NumberStyle& style) const;

  Cells<std::size_t> rows_;
  TextColumn cells_;
};

}  // namespace lamella
