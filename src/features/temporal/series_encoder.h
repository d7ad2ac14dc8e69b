#pragma once

// A SeriesEncoder describes the columns that a model of a time series adds to each row: lags of the
// targets and of other columns, and the row's place in the calendar. Timeline supplies the earlier
// values from a whole table or during a forecast, LagBuffer from live rows, and LowerLags from the
// state of an exported model.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "features/encoding_warnings.h"
#include "features/temporal/clock.h"
#include "features/temporal/lag_history.h"
#include "features/temporal/sequences.h"
#include "lamella/features/column_info.h"
#include "lamella/features/series_options.h"

namespace lamella {

class Timeline;

struct SeriesEncoder {
  static constexpr std::size_t kLongestLag = 100'000;

  // A column that is not known in advance, so that the model sees only its earlier values.
  struct LaggedColumn {
    std::string column;
    bool category = false;
    std::vector<std::size_t> lags;  // ascending
    // For a target: the class labels, such as "NA", that would otherwise count as missing values.
    std::vector<std::string> not_missing;

    // The names of the added columns that hold one lag, and the running scale.
    [[nodiscard]] std::string NameAt(std::size_t lag) const {
      return column + "[-" + std::to_string(lag) + "]";
    }
    [[nodiscard]] std::string NameOfScale() const { return "size of " + column; }

    [[nodiscard]] std::size_t LongestLag() const { return std::ranges::max(lags); }
  };

  // Looks up the past of the rows that AddColumns extends. `column` is a place in `lagged`.
  struct Lookup {
    std::function<std::size_t(std::size_t row)> steps_before;  // in the row's own series
    // These two are asked only for a lag from 1 to steps_before(row).
    std::function<double(std::size_t row, std::size_t column, std::size_t lag)> number;
    std::function<std::string_view(std::size_t row, std::size_t column, std::size_t lag)> word;
    std::function<double(std::size_t row, std::size_t column)> scale;  // its RunningScale
  };

  // What the lags are for.
  struct Use {
    bool classes = false;    // whether the targets are classes
    bool recurrent = false;  // if so, only lag 1 is an input, and the others serve the linear path
    bool log_link = false;   // if so, the targets are never divided by the size of their series
  };

  Clock clock;
  std::string sequence;              // the column that tells several series apart; may be empty
  std::vector<std::string> ahead;    // the columns that are known in advance
  std::vector<LaggedColumn> lagged;  // the targets, then other numbers, then categories
  std::size_t targets = 1;
  Use use;
  bool relative = false;      // whether each number is divided by the running scale of its series
  std::vector<Cycle> cycles;  // the calendar inputs
  std::size_t season = 1;     // the seasonal period in steps, or 1 if there is none
  std::size_t history = 1;    // a target has every lag from 1 to this
  double end = 0;             // the last time of the training data

  // Fitting takes two calls. Begin chooses the clock and the lagged columns, which is all that a
  // Timeline needs; `columns` has the inferred kinds of the table's columns. It throws Error if the
  // series is too short or has no step. Fit then chooses the season, the lags and the cycles.
  static SeriesEncoder Begin(const Table& table, std::span<const ColumnInfo> columns,
                             std::span<const std::string> targets, const SeriesOptions& options,
                             Use use);
  void Fit(const Timeline& timeline, const SeriesOptions& options);

  // Returns the numeric columns at the start of `lagged`. There are none if the targets are
  // classes.
  [[nodiscard]] std::span<const LaggedColumn> Numbers() const;
  [[nodiscard]] std::size_t LongestLag() const;

  // The name of a calendar column, and its category at one step of the cycle.
  [[nodiscard]] std::string NameOf(Cycle cycle) const;
  static std::string LabelOf(Cycle cycle, std::uint32_t step);

  // Whether a cell of the categorical column lagged[column] is ignored, so that later lags repeat
  // the category before it. That holds for a missing target. In any other column a missing value is
  // a category of its own.
  [[nodiscard]] bool Skips(std::size_t column, std::string_view cell,
                           std::span<const std::string> missing) const;

  // Returns the names and kinds of the columns that AddColumns adds, in order.
  [[nodiscard]] std::vector<ColumnInfo> AddedColumns() const;

  // Adds the lag, scale and calendar columns to a table whose rows have the given times. A lag that
  // reaches back before the series takes its first value, and the first step has missing lags.
  void AddColumns(std::span<const double> times, const Lookup& before, Table& table) const;

  // Returns the added column by which lagged[column] is divided, or null unless `relative`.
  [[nodiscard]] const NumberColumn* ScalesIn(const Table& table, std::size_t column) const;

  // Orders the rows of a table as the steps of each series, for a recurrent net.
  [[nodiscard]] Sequences In(const Table& table) const;
};

// Reads the cells of one lagged column as numbers, or as the codes of categories.
class LaggedCells {
 public:
  LaggedCells(const SeriesEncoder& encoder, std::size_t column, const Table& table,
              EncodingWarnings& warnings);

  double operator[](std::size_t row) const;  // NaN for a missing value

  // The column that the codes refer to, or null for numbers.
  [[nodiscard]] const std::shared_ptr<const TextColumn>& words() const { return words_; }

 private:
  std::shared_ptr<const NumberColumn> numbers_;
  std::shared_ptr<const TextColumn> words_;
  std::vector<bool> skipped_;  // by code
};

}  // namespace lamella
