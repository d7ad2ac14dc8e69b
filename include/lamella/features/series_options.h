#pragma once

// SeriesOptions makes the rows of a table a time series to forecast, or a set of labelled
// sequences. docs/options.md describes each field.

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
  std::vector<std::string> time;
  std::string sequence;
  std::optional<LabelPer> label_per;
  // The remaining fields apply only to a time series.
  std::vector<std::string> ahead;
  std::string step = "auto";
  std::optional<std::int64_t> season;
  std::optional<std::int64_t> lags;
  std::optional<std::int64_t> horizon;
  bool linear_path = true;

  std::vector<Option> Declare();
  std::vector<Option> DeclareSequences();  // declares only `sequence` and `label_per`
};

}  // namespace lamella
