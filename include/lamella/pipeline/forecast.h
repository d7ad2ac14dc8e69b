#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/options.h"
#include "lamella/data/read.h"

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

  std::vector<std::string> sequences;  // empty unless the model has many series
  std::vector<std::string> times;      // in ISO 8601, or as numbers
  std::vector<OfTarget> targets;
  std::vector<std::string> notes;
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

// How a model takes its rows as a series.
struct SeriesInfo {
  std::vector<std::string> time;
  std::string sequence;
  std::vector<std::string> ahead;
  bool has_dates = false;
  bool linear_path = false;
  std::string step;  // such as "1 month"
  std::size_t season = 1;
  std::size_t lags = 0;
};

}  // namespace lamella
