#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "features/examples.h"
#include "features/rows.h"

namespace lamella {

// Which sequence each row belongs to, counted from 0 as they first come. Names are spelled as
// freely as the levels of a category. Without a column there is one.
std::vector<std::uint32_t> SequenceOfRows(const Table& table, const std::string& column);

// The rows of a table as the steps of sequences.
class Sequences {
 public:
  enum class Ties { kInFileOrder, kOneStep };  // of rows with the same time. The last is that step

  // What it takes to answer some rows.
  struct Reach {
    Rows steps;  // one sequence after another
    std::vector<SequenceSpan> spans;
  };

  // Without times, the order is the table's.
  Sequences(std::vector<std::uint32_t> owners, std::span<const double> times, Ties ties);

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] std::size_t OwnerOf(std::size_t row) const { return owners_[row]; }

  // The first row of all that has the time of another in its sequence, and how many do.
  [[nodiscard]] const Strays& ties() const { return ties_; }

  // With `at_end`, each row is answered after the last step of its sequence.
  [[nodiscard]] Reach UpTo(const Rows& rows, bool at_end) const;

  // Keeps the latest row of each sequence.
  [[nodiscard]] Rows LastOfEach(Rows rows) const;

 private:
  Strays ties_;
  std::vector<std::uint32_t> owners_;  // of each row
  std::vector<std::uint32_t> steps_;   // of each row
  std::vector<std::uint32_t> rows_;    // of each step
  std::vector<std::uint32_t> starts_;  // the first step of each sequence, and the end
};

}  // namespace lamella
