#pragma once

// How sequences are batched. Readouts groups the rows to predict by their sequences, and
// SequenceLayout packs the time steps of several sequences into the rows of one matrix, as
// PyTorch's PackedSequence does. A "readout" is a time step at which the net's output is wanted.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/examples.h"

namespace lamella::net {

// Some consecutive time steps of one sequence.
struct Sequence {
  IndexRange steps;     // rows of Inputs::Steps()
  IndexRange readouts;  // the entries of a Readouts that fall on these steps
  // The net's state before the first step. A forward pass replaces it with the state after the
  // last.
  float* state = nullptr;
};

// The readouts that predict `rows` of some inputs, sorted by time step.
struct Readouts {
  Readouts(const Inputs& inputs, std::span<const std::uint32_t> rows);

  // Removes from the front of `sequence` the steps before `end`, with their readouts, and returns
  // them as a sequence with the same state.
  Sequence SplitOff(Sequence& sequence, std::size_t end) const;

  std::vector<std::uint32_t> positions;  // for each readout, its position in `rows`
  std::vector<std::uint32_t> steps;      // for each readout, its time step
  std::vector<Sequence> sequences;       // each up to its last readout, and with a null state
};

// The packed rows begin with step 0 of every sequence, go on with step 1 of those that have one,
// and so on. The longest sequences come first within each step, so no row is padding.
class SequenceLayout {
 public:
  struct Readout {
    std::uint32_t row;    // the packed row of its time step
    std::uint32_t index;  // its entry in the Readouts
  };

  // The limits let layers allocate their scratch memory once.
  SequenceLayout(std::size_t max_sequences, std::size_t max_length)
      : max_sequences_(max_sequences), max_length_(max_length) {}

  // Keeps a view of `sequences`. Requires at least one, none of them empty, and the longest first.
  void Pack(std::span<const Sequence> sequences, const Readouts& readouts);

  [[nodiscard]] std::size_t max_sequences() const { return max_sequences_; }
  [[nodiscard]] std::size_t max_length() const { return max_length_; }
  [[nodiscard]] std::span<const Sequence> sequences() const { return sequences_; }
  // The steps in the longest sequence.
  [[nodiscard]] std::size_t length() const { return starts_.size() - 1; }

  // Returns the packed rows of one time step. Sequence i has the i-th of them.
  [[nodiscard]] IndexRange RowsAt(std::size_t step) const {
    return {starts_[step], starts_[step + 1]};
  }
  // For each packed row, its row in Inputs::Steps().
  [[nodiscard]] std::span<const std::uint32_t> input_rows() const { return input_rows_; }
  // In ascending order of packed row.
  [[nodiscard]] std::span<const Readout> readouts() const { return readouts_; }

 private:
  std::size_t max_sequences_;
  std::size_t max_length_;
  std::span<const Sequence> sequences_;
  std::vector<std::size_t> starts_;  // the first packed row of each step, and then the row count
  std::vector<std::uint32_t> input_rows_;
  std::vector<Readout> readouts_;
};

}  // namespace lamella::net
