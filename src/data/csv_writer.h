#pragma once

// CsvWriter builds CSV text in memory, a cell at a time. Predictions, forecasts and traces are
// written with it.

#include <cstddef>
#include <string>
#include <string_view>

namespace lamella {

class CsvWriter {
 public:
  // Unless `verbatim` is set, text that a spreadsheet would run as a formula is prefixed with an
  // apostrophe.
  explicit CsvWriter(bool verbatim) : verbatim_(verbatim) {}

  void Text(std::string_view text);

  // Writes the fewest digits that read back as the same value. NaN gives an empty cell.
  void Number(double value);
  void Number(float value);

  void EndRow();

  // Returns the text so far, and empties the writer.
  std::string Take();

  // How many cells were prefixed with an apostrophe.
  [[nodiscard]] std::size_t escaped_cells() const { return escaped_cells_; }

 private:
  template <class T>
  void Write(T value);

  bool verbatim_;
  std::string text_;  // each cell ends in a comma, until EndRow replaces the last
  std::size_t escaped_cells_ = 0;
};

}  // namespace lamella
