#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "features/encoding_warnings.h"
#include "features/temporal/series_encoder.h"

namespace lamella {

// The rows of a table, in whatever order, placed on the steps of a clock. A row goes to the nearest
// step. Of several there, numbers count by their mean and a category by the last.
class Timeline {
 public:
  struct Series {
    std::int64_t first = 0;  // the clock's place of its first step
    double offset = 0;       // in steps, of its times from the clock's, if that is the same for all
    std::vector<std::uint32_t> rows;  // of each step, or else of the last before it
    // For each of the rule's past columns, at each step: its number or code, with NaN for a gap.
    std::vector<std::vector<double>> actual;
    std::vector<std::vector<double>> known;  // the same, with the last value in place of a gap
    std::vector<std::vector<double>> sizes;  // the RunningSize up to each step

    [[nodiscard]] std::size_t size() const { return rows.size(); }
  };

  struct Step {
    std::size_t series;
    std::size_t at;
  };

  // Keeps references to both. Throws Error if a row has no time or one that is far from the rest,
  // if most steps have no row, or if many have several.
  Timeline(const SeriesEncoder& rule, const Table& table);

  [[nodiscard]] const SeriesEncoder& rule() const { return rule_; }
  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] std::span<const Series> series() const { return series_; }
  [[nodiscard]] Step StepOf(std::size_t row) const { return steps_[row]; }
  [[nodiscard]] double TimeAt(Step step) const;
  [[nodiscard]] std::string Spelled(Step step) const;  // with its offset
  [[nodiscard]] bool HasRowAt(Step step) const;
  [[nodiscard]] std::vector<std::string> Notes() const;  // on how the rows were placed

  // The table, with the rule's columns added from what came before each row.
  [[nodiscard]] Table Unrolled() const;

  // Such a row for each of some steps, which may lie past the end. `value` gives what a past column
  // is taken to have been at an earlier step, for the one at that place in the list. Sizes are as
  // at each one's origin.
  using Lookup = std::function<double(std::size_t place, std::size_t column, std::size_t at)>;
  [[nodiscard]] Table RowsAt(std::span<const Step> steps, std::span<const Step> origins,
                             const Lookup& value) const;

 private:
  void PlaceRows();
  void RequireRegular() const;
  void Fill(std::size_t column);
  void AddColumns(std::span<const Step> steps, std::span<const Step> origins, const Lookup& value,
                  Table& table) const;
  const SeriesEncoder& rule_;
  const Table& table_;
  std::vector<Step> steps_;  // of each row
  std::vector<Series> series_;
  std::vector<std::shared_ptr<const TextColumn>> levels_;  // of each past column that is a category
  EncodingWarnings encoding_warnings_;
  Strays moved_;
  Strays repeated_;
  Strays gaps_;  // by the row after each
  std::size_t length_ = 0;
};

}  // namespace lamella
