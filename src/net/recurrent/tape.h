#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "features/examples.h"
#include "net/recurrent/cell.h"

namespace lamella::net {

// Consecutive steps of one sequence.
struct Lane {
  IndexRange steps;
  float* context;    // before them. A tape leaves there the one after them
  IndexRange marks;  // of some list: the rows that are answered at these steps
};

// The rows that some inputs are to give answers for, in the order of their steps.
struct Marks {
  Marks(const Inputs& inputs, std::span<const std::uint32_t> rows);

  std::vector<std::uint32_t> places;  // among those rows
  std::vector<std::uint32_t> steps;
  std::vector<Lane> lanes;  // of each sequence, up to its last mark, and with no context yet
};

// A cell unfolded in time, for some lanes side by side. Block t of its rows has what step t starts
// from, for each lane that came so far. The longest lanes come first, so those that go on are at
// the top of each block, and nothing is padded.
class Tape {
 public:
  // A mark, and the row that has the values after its step.
  struct Stop {
    std::uint32_t row;
    std::uint32_t mark;
  };

  // Keeps a reference to the cell. It has room for so many lanes of so many steps.
  Tape(const Cell& cell, std::size_t lanes, std::size_t steps);

  // Requires the longest lanes first.
  void Forward(const float* parameters, const Inputs& steps, std::span<const Lane> lanes);

  // The same for lanes of any length, with a call of `visit` whenever the tape is full.
  template <class Visit>
  void Run(const float* parameters, const Inputs& steps, std::span<const Lane> lanes,
           const Marks& marks, const Visit& visit) {
    rest_.assign(lanes.begin(), lanes.end());
    while (CutWindow(marks)) {
      Forward(parameters, steps, window_);
      visit(StopsOf(window_, marks));
    }
  }

  // These are for the lanes of the last Forward. Stops ascend by their rows.
  std::span<const Stop> StopsOf(std::span<const Lane> lanes, const Marks& marks);
  void CopyContext(std::size_t row, float* context) const;
  kernels::View SumsAt(const float* parameters, std::span<const Stop> stops);  // of the outputs

  // Adds to the gradient. Requires that those sums have been replaced by their deltas.
  void Backward(const float* parameters, std::span<const Stop> stops, float* gradient);

 private:
  bool CutWindow(const Marks& marks);
  void LayOut(const Inputs& steps, std::span<const Lane> lanes);
  Cell::Step StepAt(std::size_t step, const float* parameters);
  void TurnWeights(const float* parameters);

  const Cell& cell_;
  std::size_t most_steps_;
  kernels::Panels rows_;
  kernels::Panels scratch_;
  std::vector<std::size_t> blocks_;     // where each begins, and where the last ends
  std::vector<std::uint32_t> sources_;  // for each row, the step whose inputs it has
  std::vector<Lane> rest_;
  std::vector<Lane> window_;
  std::vector<Stop> stops_;
  kernels::Panels hidden_;  // at the stops, and then their errors
  kernels::Panels sums_;
  kernels::Panels errors_;
  std::vector<kernels::Panels> turned_;
};

}  // namespace lamella::net
