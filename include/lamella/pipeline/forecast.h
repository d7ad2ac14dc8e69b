#pragma once

// The options and results of Model::Forecast, the backtest that Model::Evaluate gives a time
// series, and the parts of ModelInfo that describe a model of a time series or of sequences.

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

// The options of `lamella forecast`.
struct ForecastOptions {
  std::int64_t steps = 1;          // the horizon
  std::optional<double> interval;  // the coverage; by default 0.9, if the model has intervals
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

// Forecasts as a table, with a row for each step of each series.
struct Forecasts {
  struct OfTarget {
    std::vector<double> values;
    std::vector<double> lower;  // `lower` and `upper` are empty without an interval
    std::vector<double> upper;
  };

  // The table's header: the sequence if there is one, the time, the value of each target, and then
  // the two ends of each target's interval. All the names differ.
  std::vector<std::string> columns;
  std::vector<std::string> sequences;  // empty unless the model has many series
  std::vector<std::string> times;      // in ISO 8601, or as numbers
  std::vector<OfTarget> targets;
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// The errors of forecasts from many origins, by horizon. An origin is the last step that a forecast
// knows.
struct Backtest {
  static constexpr double kShare = 0.9;  // the nominal coverage of the intervals

  struct AtHorizon {
    std::size_t steps;
    std::size_t count;  // of the forecasts that were scored
    double rmse;
    double naive;                    // the RMSE of repeating the last value
    std::optional<double> seasonal;  // the RMSE of repeating the last season
    std::optional<double> coverage;  // the share of actual values inside the interval
  };

  std::size_t origins = 0;
  std::vector<std::vector<AtHorizon>> targets;  // by target, and then by horizon
};

// How a model groups rows into labelled sequences.
struct SequenceInfo {
  std::string column;             // names the sequence of each row
  std::vector<std::string> time;  // the columns that order the steps, or none for file order
  LabelPer label_per;

  bool operator==(const SequenceInfo&) const = default;
};

// How a model reads rows as one or more time series.
struct SeriesInfo {
  std::vector<std::string> time;
  std::string sequence;            // the column that tells several series apart; may be empty
  std::vector<std::string> ahead;  // the columns that are known in advance
  bool has_dates = false;
  bool linear_path = false;       // whether the learner fits the residuals of a linear model
  bool relative = false;          // whether each series is divided by its running scale
  std::string step;               // such as "1 month"
  std::size_t season = 1;         // the seasonal period in steps
  std::size_t lags = 0;           // how many consecutive earlier values of a target are inputs
  std::size_t added_columns = 0;  // how many of the last columns are derived, such as lags
};

}  // namespace lamella
