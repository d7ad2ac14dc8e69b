#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "lamella/base/options.h"
#include "lamella/data/read.h"
#include "lamella/features/series_options.h"

namespace lamella {

struct ForecastOptions {
  std::int64_t steps = 1;
  std::optional<double> interval;  // if empty it is 0.9, unless the model has none
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

// A row for each step of each series.
struct Forecasts {
  struct OfTarget {
    std::vector<double> values;
    std::vector<double> lower;  // these two are empty without an interval
    std::vector<double> upper;
  };

  // The names of what follows: the sequence if there is one, the time, the values of each target,
  // and then the two ends for each. No two are the same.
  std::vector<std::string> columns;
  std::vector<std::string> sequences;  // empty unless the model has many series
  std::vector<std::string> times;      // in ISO 8601, or as numbers
  std::vector<OfTarget> targets;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// How forecasts from many origins did, by how far ahead they looked.
struct Backtest {
  static constexpr double kShare = 0.9;

  struct AtHorizon {
    std::size_t steps;
    std::size_t count;
    double rmse;
    double naive;                    // that of repeating the last value
    std::optional<double> seasonal;  // and of repeating the last season
    std::optional<double> coverage;  // by the interval for that share
  };

  std::size_t origins = 0;
  std::vector<std::vector<AtHorizon>> targets;
};

// How a model takes its rows as sequences with labels.
struct SequenceInfo {
  std::string column;
  std::vector<std::string> time;
  LabelPer label_per;

  bool operator==(const SequenceInfo&) const = default;
};

// And as a series.
struct SeriesInfo {
  std::vector<std::string> time;
  std::string sequence;
  std::vector<std::string> ahead;
  bool has_dates = false;
  bool linear_path = false;
  bool relative = false;  // whether each series is divided by its size
  std::string step;       // such as "1 month"
  std::size_t season = 1;
  std::size_t lags = 0;
  std::size_t added_columns = 0;  // the last of the model's, which it makes itself
};

}  // namespace lamella
