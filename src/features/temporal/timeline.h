#pragma once

// A Timeline places the rows of a table, in whatever order they come, on the regular time steps of
// one or more series. It supplies the lags of the table's own rows, and of the future rows of a
// forecast. Each row goes to the nearest step; lag_history.h says how rows at one step combine.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "features/temporal/series_encoder.h"

namespace lamella {

class Timeline {
 public:
  // One series, with an entry for each step from its first row to its last.
  struct Series {
    std::int64_t first = 0;           // the number of its first step on the clock
    double offset = 0;                // any constant shift of its times from the clock's, in steps
    std::vector<std::uint32_t> rows;  // the row at each step, or else the last row before that step
    // The next three are indexed by the encoder's lagged column, and then by the step.
    std::vector<std::vector<double>> actual;  // a number or a category's code; NaN if missing
    std::vector<std::vector<double>> filled;  // the same, with missing values forward-filled
    std::vector<std::vector<double>> scales;  // the RunningScale, including that step

    [[nodiscard]] std::size_t size() const { return rows.size(); }
  };

  // A step of one series, counted from that series' first. It may lie past the series' end.
  struct Step {
    std::size_t series;
    std::size_t at;
  };

  // Keeps references to both arguments. Throws Error if a row has no time or one that is far from
  // the rest, if most steps have no row, or if many steps have several.
  Timeline(const SeriesEncoder& encoder, const Table& table);

  [[nodiscard]] const SeriesEncoder& encoder() const { return encoder_; }
  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] std::span<const Series> series() const { return series_; }
  [[nodiscard]] Step StepOf(std::size_t row) const { return steps_[row]; }
  [[nodiscard]] double TimeAt(Step step) const;
  [[nodiscard]] std::string Format(Step step) const;  // the step's time, with its series' offset
  [[nodiscard]] bool HasRowAt(Step step) const;

  // Reports unparsed cells, rows between steps, rows that share a step, and steps without a row.
  [[nodiscard]] Diagnostics Notes() const;

  // Returns a copy of the table with the encoder's columns added, and with those notes.
  [[nodiscard]] Table WithLags() const;

  // Returns a row with the encoder's columns for each of `steps`. `value(i, column, at)` gives the
  // value that steps[i] should see in a lagged column at the earlier step `at`, which may itself be
  // a forecast. The scale of steps[i] is frozen at origins[i].
  using Values = std::function<double(std::size_t i, std::size_t column, std::size_t at)>;
  [[nodiscard]] Table RowsAt(std::span<const Step> steps, std::span<const Step> origins,
                             const Values& value) const;

 private:
  void PlaceRows();
  void RequireRegular() const;
  void Fill(std::size_t column);
  void AddColumns(std::span<const Step> steps, std::span<const Step> origins, const Values& value,
                  Table& table) const;

  const SeriesEncoder& encoder_;
  const Table& table_;
  std::vector<Step> steps_;  // by row
  std::vector<Series> series_;
  std::vector<std::shared_ptr<const TextColumn>> words_;  // by lagged column; null for numbers
  EncodingWarnings encoding_warnings_;
  Strays moved_;            // the rows that lay between two steps
  Strays repeated_;         // the rows that share a step with an earlier row
  Strays skipped_;          // for each step without a row, the row after it
  std::size_t length_ = 0;  // the steps of all the series together
};

}  // namespace lamella
