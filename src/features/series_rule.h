#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "features/clock.h"
#include "lamella/features/column_info.h"
#include "lamella/features/series_options.h"

namespace lamella {

// How a row of a series gets its inputs: from the calendar, and from earlier steps.
struct SeriesRule {
  static constexpr std::size_t kLongestLag = 100'000;

  // A column that is not known ahead.
  struct Past {
    std::string column;
    bool category = false;
    std::vector<std::size_t> lags;  // ascending

    [[nodiscard]] std::string NameAt(std::size_t lag) const {
      return column + "[-" + std::to_string(lag) + "]";
    }
  };

  // What held-out rows showed about looking some steps ahead.
  struct Horizon {
    std::array<double, 3> blend;  // of the model's, the naive and the seasonal forecast
    std::vector<double> errors;   // quantiles of actual - blend, in units of the recent unrest
  };

  Clock clock;
  std::string sequence;  // the column that tells many series apart, or none
  std::vector<std::string> ahead;
  std::vector<Past> past;  // the targets, then other numbers, then categories
  std::size_t targets = 1;
  std::vector<Cycle> cycles;
  std::size_t season = 1;   // in steps; 1 for none
  std::size_t history = 1;  // the steps before a row that its unbroken lags reach
  double end = 0;           // the last time of the training data
  std::vector<std::vector<Horizon>> horizons;  // of each target, from one step. Any may be empty

  // `columns` say what the table's are. Throws Error if the series is too short or has no step.
  static SeriesRule Fit(const Table& table, std::span<const ColumnInfo> columns,
                        std::span<const std::string> targets, const SeriesOptions& options);

  [[nodiscard]] std::span<const Past> Numbers() const;  // the start of `past`
  [[nodiscard]] std::string NameOf(Cycle cycle) const;

  // The columns that it adds to a table, with their kinds.
  [[nodiscard]] std::vector<ColumnInfo> Added() const;
};

}  // namespace lamella
