#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lamella {

// Builds CSV text, a cell at a time.
class CsvWriter {
 public:
  // Unless `verbatim`, text that a spreadsheet would run as a formula gets an apostrophe before it.
  explicit CsvWriter(bool verbatim) : verbatim_(verbatim) {}

  void Text(std::string_view text);

  // In the fewest digits that read back as the same value. NaN is an empty cell.
  void Number(double value);
  void Number(float value);

  void EndRow();

  // The text so far, which the writer then forgets.
  std::string Take();

  [[nodiscard]] std::size_t escaped_cells() const { return escaped_cells_; }

 private:
  template <class T>
  void Write(T value);

  bool verbatim_;
  std::string text_;  // each cell is followed by a comma, until EndRow
  std::size_t escaped_cells_ = 0;
};

}  // namespace lamella
