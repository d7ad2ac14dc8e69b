#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "features/encoding_warnings.h"
#include "features/temporal/clock.h"
#include "features/temporal/sequences.h"
#include "lamella/features/column_info.h"
#include "lamella/features/series_options.h"

namespace lamella {

class Timeline;

// How a row of a series gets its inputs: from the calendar, and from earlier steps.
struct SeriesEncoder {
  static constexpr std::size_t kLongestLag = 100'000;

  // A column that is not known ahead.
  struct Past {
    std::string column;
    bool category = false;
    std::vector<std::size_t> lags;      // ascending
    std::vector<std::string> not_gaps;  // of a target: classes that are spelled as a gap is

    [[nodiscard]] std::string NameAt(std::size_t lag) const {
      return column + "[-" + std::to_string(lag) + "]";
    }
    [[nodiscard]] std::string NameOfSize() const { return "size of " + column; }
  };

  // What the steps before some rows held, for each of the past columns.
  struct History {
    std::function<double(std::size_t row, std::size_t column, std::size_t lag)> number;
    std::function<std::string_view(std::size_t row, std::size_t column, std::size_t lag)> word;
    std::function<double(std::size_t row, std::size_t column)> size;  // its RunningSize
  };

  struct Use {
    bool classes = false;    // whether the targets are those
    bool recurrent = false;  // then only the last step is an input, and other lags serve the path
  };

  Clock clock;
  std::string sequence;  // the column that tells many series apart, or none
  std::vector<std::string> ahead;
  std::vector<Past> past;  // the targets, then other numbers, then categories
  std::size_t targets = 1;
  Use use;
  bool relative = false;  // whether numbers are divided by the size that they have had so far
  std::vector<Cycle> cycles;
  std::size_t season = 1;   // in steps; 1 for none
  std::size_t history = 1;  // the steps before a row that its unbroken lags reach
  double end = 0;           // the last time of the training data

  // With its clock and its past columns, which is all that a Timeline needs. `columns` say what the
  // table's are. Throws Error if the series is too short or has no step.
  static SeriesEncoder Begin(const Table& table, std::span<const ColumnInfo> columns,
                             std::span<const std::string> targets, const SeriesOptions& options,
                             Use use);
  // The rest, from that.
  void Fit(const Timeline& timeline, const SeriesOptions& options);

  [[nodiscard]] std::span<const Past> Numbers() const;  // the start of `past`; none for classes
  [[nodiscard]] std::size_t LongestLag() const;
  [[nodiscard]] std::string NameOf(Cycle cycle) const;

  // The columns that it adds to a table, with their kinds.
  [[nodiscard]] std::vector<ColumnInfo> Added() const;
  // To rows at these times.
  void AddColumns(std::span<const double> times, const History& before, Table& table) const;

  // What a past column of numbers is divided by in each row of such a table; null for 1.
  [[nodiscard]] const NumberColumn* SizesIn(const Table& table, std::size_t column) const;

  [[nodiscard]] Sequences In(const Table& table) const;
};

// Until a series has had a size, it has had only zeros.
inline double InSizes(double value, double size) { return size > 0 ? value / size : 0 * value; }

// The cells of a past column as numbers, or as the codes of words. NaN is a gap.
struct PastCells {
  PastCells(const SeriesEncoder& rule, std::size_t column, const Table& table,
            EncodingWarnings& warnings);

  double operator[](std::size_t row) const;

  std::shared_ptr<const NumberColumn> numbers;
  std::shared_ptr<const TextColumn> words;
  std::vector<bool> gaps;  // among the spellings of those
};

}  // namespace lamella
