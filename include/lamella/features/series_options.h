#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

enum class LabelPer { kSequence, kStep };

// What makes the rows of a table a series, or sequences with labels. An empty optional follows from
// the data.
struct SeriesOptions {
  std::vector<std::string> time;
  std::string sequence;
  std::optional<LabelPer> label_per;
  // The rest are for a series alone.
  std::vector<std::string> ahead;
  std::string step = "auto";
  std::optional<std::int64_t> season;
  std::optional<std::int64_t> lags;
  std::optional<std::int64_t> horizon;
  bool linear_path = true;

  std::vector<Option> Declare();
  std::vector<Option> DeclareSequences();  // just `sequence` and `label_per`
};

}  // namespace lamella
