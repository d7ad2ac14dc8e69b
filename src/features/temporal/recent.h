#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "features/encoding_warnings.h"
#include "features/temporal/running_size.h"
#include "features/temporal/series_encoder.h"

namespace lamella {

// As much of one series' past as its next rows need. It gives them what a Timeline would.
class Recent {
 public:
  // Takes a table of one row, and adds the rule's columns to it. Returns whether it is of a new
  // step. Throws Error if it is of an earlier one than the last.
  bool Add(const SeriesEncoder& rule, Table& row, EncodingWarnings& warnings);

 private:
  struct Track {  // of one of the rule's past columns
    RunningSize size;
    std::deque<double> numbers;  // at the last few steps that are over, as later ones see them
    std::deque<std::string> words;
    // At the current step.
    double mean = NAN;
    double count = 0;
    std::string word;
  };

  void EndStep(const SeriesEncoder& rule);

  std::optional<double> place_;  // of the current step, on the clock
  std::vector<Track> tracks_;
};

}  // namespace lamella
