#pragma once

// The lags of a time series whose rows come one at a time. LagBuffer serves Model::Step, and
// LowerLags does the same work in an exported model, whose caller keeps the state.

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "features/temporal/series_encoder.h"
#include "ir/program.h"

namespace lamella {

class RawColumns;

// Keeps as much of one series' past as its next rows need, and gives them the lags that a Timeline
// of the whole series would.
class LagBuffer {
 public:
  // Adds the encoder's columns to a table of one row, and records that row's values. Returns
  // whether the row starts a new time step. Throws Error if its step is earlier than the last
  // row's.
  bool Add(const SeriesEncoder& encoder, Table& row, EncodingWarnings& warnings);

 private:
  // The state of one lagged column. A numeric one uses `numbers`, and a categorical one `words`.
  struct Track {
    StepValue current;
    ColumnHistory history;
    std::string word;            // the latest category
    std::deque<double> numbers;  // of the finished steps, with the latest first
    std::deque<std::string> words;
  };

  void EndStep(const SeriesEncoder& encoder);

  std::optional<double> place_;  // the number of the current step on the encoder's clock
  std::size_t steps_ = 0;        // how many steps have finished
  std::vector<Track> tracks_;
};

// The width of an exported buffer. It holds whether the series has begun, and then for each lagged
// column its last values and, if it is numeric, its RunningScale.
std::size_t LagStateWidth(const SeriesEncoder& encoder);

// Does the work of LagBuffer::Add in an exported model. Defines the encoder's columns in `columns`
// from the start of `state`, and returns that part of the state with the row's own values shifted
// in.
ops::Value LowerLags(const SeriesEncoder& encoder, ops::Value state, RawColumns& columns);

}  // namespace lamella
