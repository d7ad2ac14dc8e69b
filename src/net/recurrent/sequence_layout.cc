#include "net/recurrent/sequence_layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lamella::net {

Readouts::Readouts(const Inputs& inputs, std::span<const std::uint32_t> rows)
    : positions(rows.size()) {
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, {},
                           [&](std::size_t at) { return inputs.SpanOf(rows[at]).last; });
  for (const std::size_t at : positions) {
    const auto [first, last] = inputs.SpanOf(rows[at]);
    if (sequences.empty() || sequences.back().steps.begin != first) {
      sequences.push_back({{first, first}, {steps.size(), steps.size()}});
    }
    steps.push_back(last);
    sequences.back().steps.end = last + 1;
    sequences.back().readouts.end = steps.size();
  }
}

Sequence Readouts::SplitOff(Sequence& sequence, std::size_t end) const {
  Sequence front = sequence;
  sequence.steps.begin = front.steps.end = std::min(end, sequence.steps.end);
  IndexRange& rest = sequence.readouts;
  while (rest.size() > 0 && steps[rest.begin] < end) ++rest.begin;
  front.readouts.end = rest.begin;
  return front;
}

void SequenceLayout::Pack(std::span<const Sequence> sequences, const Readouts& readouts) {
  sequences_ = sequences;
  starts_ = {0};
  input_rows_.clear();
  for (std::size_t step = 0; step < sequences[0].steps.size(); ++step) {
    for (const Sequence& sequence : sequences) {
      if (step < sequence.steps.size()) input_rows_.push_back(sequence.steps.begin + step);
    }
    starts_.push_back(input_rows_.size());
  }
  readouts_.clear();
  for (std::size_t i = 0; const Sequence& sequence : sequences) {
    for (std::uint32_t index = sequence.readouts.begin; index < sequence.readouts.end; ++index) {
      const std::size_t row = starts_[readouts.steps[index] - sequence.steps.begin] + i;
      readouts_.push_back({static_cast<std::uint32_t>(row), index});
    }
    ++i;
  }
  std::ranges::sort(readouts_, {}, [](Readout each) { return std::pair(each.row, each.index); });
}

}  // namespace lamella::net
