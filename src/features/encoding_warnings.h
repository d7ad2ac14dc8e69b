#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lamella/data/table.h"

namespace lamella {

// Cells that could not be used as they stood. They are counted over all chunks of a file, so that
// each column gets one note.
class EncodingWarnings {
 public:
  enum class Kind {
    kNotANumber,
    kBound,
    kNoDate,
    kNoImage,
    kOddSymbols,
    kUnknownCategory,
    kNewIndex,
    kUnknownClass,
    kOutlier,
    kFarOutside
  };

  void Add(Kind kind, const Table& table, const std::string& column, const Strays& cells);

  // Adds the strays and the bounds of a column.
  void AddUnparsedCells(const Table& table, const std::string& column, const NumberColumn& numbers);

  void Add(const EncodingWarnings& other, const std::string& column);

  void Drop(Kind kind);

  [[nodiscard]] std::size_t CellsIn(const std::string& column) const;
  [[nodiscard]] std::vector<std::string> Notes() const;

 private:
  struct Tally {
    std::size_t count = 0;
    std::string first_place;
    std::string first_word;
  };

  std::map<std::pair<Kind, std::string>, Tally> tallies_;
};

}  // namespace lamella
