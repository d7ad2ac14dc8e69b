#pragma once

// SeriesOptions makes the rows of a table a time series to forecast, or a set of labelled
// sequences.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

// Whether a whole sequence has one label, or each of its steps has its own.
enum class LabelPer { kSequence, kStep };

// An empty optional is inferred from the data.
struct SeriesOptions {
  std::vector<std::string> time;  // the columns that give each row's time
  std::string sequence;           // the column that names each row's sequence or series
  std::optional<LabelPer> label_per;
  // The remaining fields apply only to a time series.
  std::vector<std::string> ahead;       // columns that are known in advance, such as holidays
  std::string step = "auto";            // the time between rows: a number, "month" or "weekday"
  std::optional<std::int64_t> season;   // the seasonal period in steps, or 1 for none
  std::optional<std::int64_t> lags;     // how many earlier values of a target are inputs
  std::optional<std::int64_t> horizon;  // how many steps ahead to calibrate forecasts for
  bool linear_path = true;  // whether the learner fits the residuals of a linear model of the lags

  std::vector<Option> Declare();
  std::vector<Option> DeclareSequences();  // declares only `sequence` and `label_per`
};

}  // namespace lamella
