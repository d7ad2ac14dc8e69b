#pragma once

// Groups the rows of a table into sequences and orders each one's steps, so that a recurrent net
// can be given the steps that lead up to any row.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "features/examples.h"
#include "features/rows.h"

namespace lamella {

// Returns the sequence of each row, numbered from 0 in order of first appearance. The names in
// `column` are matched as loosely as categories are. If `column` is empty, there is one sequence.
std::vector<std::uint32_t> SequenceOfRows(const Table& table, const std::string& column);

class Sequences {
 public:
  // How to treat rows of one sequence that have the same time: as successive steps, or as one step,
  // for which the last of the rows stands.
  enum class Ties { kInFileOrder, kOneStep };

  // The steps that must be read to predict some rows.
  struct History {
    Rows steps;                       // one sequence after another
    std::vector<SequenceSpan> spans;  // for each predicted row, its first and last place in `steps`
  };

  // `sequence_ids` comes from SequenceOfRows. If `times` is empty, steps are in the table's order.
  Sequences(std::vector<std::uint32_t> sequence_ids, std::span<const double> times, Ties ties);

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] std::span<const std::uint32_t> ids() const { return sequence_ids_; }  // by row

  // The rows that have the same time as another row of their sequence.
  [[nodiscard]] const Strays& ties() const { return ties_; }

  // A row's history ends at its own step or, with `at_end`, at the last step of its sequence.
  [[nodiscard]] History HistoryOf(const Rows& rows, bool at_end) const;

  // Returns the latest of `rows` in each sequence.
  [[nodiscard]] Rows LastOfEach(Rows rows) const;

 private:
  Strays ties_;
  std::vector<std::uint32_t> sequence_ids_;  // by row
  std::vector<std::uint32_t> steps_;         // by row: its place in rows_
  std::vector<std::uint32_t> rows_;          // the row of each step, one sequence after another
  std::vector<std::uint32_t> starts_;  // where each sequence starts in rows_, and then the end
};

}  // namespace lamella
