#pragma once

// EncodingWarnings counts the cells that could not be used as they stood, such as a word in a
// column of numbers or a category that the model does not know. The counts add up over all chunks
// of a file, so that each problem in each column yields one warning.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "lamella/base/diagnostic.h"
#include "lamella/data/table.h"

namespace lamella {

// One way for a cell to be unusable. Its warning reads "column 'x' has 3 cells with <cause>,
// <treatment>". An encoder defines the problems that only it can find.
struct CellProblem {
  int rank;  // warnings are listed by rising rank
  const char* code;
  const char* cause;
  const char* treatment;
};

inline constexpr CellProblem kNotANumber = {0, "not-a-number", "no finite number",
                                            "taken as missing values"};
inline constexpr CellProblem kUpperBound = {1, "upper-bound", "only an upper bound",
                                            "taken as half of that bound"};
inline constexpr CellProblem kUnknownClass = {
    7, "unknown-class", "a class that the model does not know", "counted as errors"};
inline constexpr CellProblem kOutlierCell = {
    8, "outlier", "a value far from what the other rows suggest",
    "so the fit did not learn from those rows (--outliers keep makes it)"};
inline constexpr CellProblem kOutOfRange = {9, "out-of-range",
                                            "a value far outside the range of training",
                                            "so those predictions are extrapolated"};

class EncodingWarnings {
 public:
  // A sink that records nothing, for encoding cells whose warnings were already given or concern
  // no user. Any number of threads may share it.
  static EncodingWarnings& Discard();

  void Add(const CellProblem& problem, const Table& table, const std::string& column,
           const Strays& cells);
  // Adds the cells of a numeric column that held a word or only a bound.
  void AddUnparsedCells(const Table& table, const std::string& column, const NumberColumn& numbers);
  // Adds what `other` counted in one column.
  void Add(const EncodingWarnings& other, const std::string& column);

  // Forgets one problem in all columns.
  void Drop(const CellProblem& problem);

  [[nodiscard]] std::size_t CellsIn(const std::string& column) const;

  [[nodiscard]] Diagnostics ToDiagnostics() const;

 private:
  struct Tally {
    CellProblem problem;
    std::size_t count;
    std::string first_place;
    std::string first_cell;
  };

  void Add(const std::string& column, const Tally& tally);

  std::map<std::tuple<int, std::string_view, std::string>, Tally> tallies_;  // rank, code, column
};

}  // namespace lamella
