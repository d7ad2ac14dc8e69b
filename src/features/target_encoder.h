#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "features/output_spec.h"
#include "features/rows.h"
#include "features/scaler.h"
#include "lamella/data/table.h"
#include "lamella/features/task.h"

namespace lamella {

// A target column as numbers: the value itself, or the index of its class. NaN is a gap.
class TargetValues {
 public:
  static constexpr double kUnknownClass = -1;

  TargetValues() = default;  // zero in every row
  explicit TargetValues(std::shared_ptr<const NumberColumn> numbers)
      : numbers_(std::move(numbers)) {}
  TargetValues(std::shared_ptr<const TextColumn> labels, std::vector<double> classes)
      : labels_(std::move(labels)), classes_(std::move(classes)) {}

  double operator[](std::size_t row) const {
    if (labels_) return classes_[labels_->codes[row]];
    return numbers_ ? numbers_->values[row] : 0;
  }
  // Requires classes.
  [[nodiscard]] std::string_view Label(std::size_t row) const { return (*labels_)[row]; }

 private:
  std::shared_ptr<const NumberColumn> numbers_;
  std::shared_ptr<const TextColumn> labels_;
  std::vector<double> classes_;  // for each spelling
};

// Classes, for words and for a few whole numbers.
Task GuessTask(const Table& table, const Column& column, const Rows& rows);
// Classes only for words, since a series of small counts is common.
Task TaskOfSeries(const Table& table, const Column& column);

struct TargetEncoder {
  std::string column;
  std::vector<std::string> classes;  // empty for regression
  Scaler scaler;
  // The best guess without any input: each class's share of the training rows, or their mean.
  std::vector<double> baseline;
  double spread = 1;                // of a quantity in training; the model file does not keep it
  bool one_class = false;           // then there is no column, and every row is taken for an inlier
  bool given = false;               // whether the caller chose the classes
  Diagnostics warnings;             // on how its cells were read
  std::optional<std::string> unit;  // that the numbers of a regression target had, if any

  // What a model predicts for this target.
  [[nodiscard]] OutputSpec Output() const {
    return classes.empty() ? OutputSpec::Point() : OutputSpec::Classes(classes.size());
  }

  static TargetEncoder OneClass() {
    return {.classes = {"inlier", "outlier"}, .baseline = {1, 0}, .one_class = true};
  }

  // Chooses the task if none is given, and lists the classes. Throws Error if the column cannot
  // serve as a target. With `literal`, every label that is not empty is a class. `declared` are
  // classes even if the rows lack them.
  static TargetEncoder Choose(const Table& table, const Column& column, const Rows& rows,
                              std::optional<Task> task, bool literal = false,
                              std::span<const std::string> declared = {});

  // With exactly these classes.
  static TargetEncoder Given(const Table& table, const Column& column, const Rows& rows,
                             const std::vector<std::string>& labels);

  // Notes on what the user may not have meant.
  [[nodiscard]] Diagnostics Doubts() const;

  // Throws Error if the rows all have the same target.
  void RequireDistinctValues(const Table& table, const TargetValues& values,
                             const Rows& training) const;

  // Fits the scaler and the baseline.
  void Fit(const TargetValues& values, const Rows& training, bool scale, bool resist_outliers,
           bool centre);

  // `missing` adds to the spellings of a gap that the table was read with.
  [[nodiscard]] TargetValues Read(const Table& table, std::span<const std::string> missing) const;

  // What a learner sees of a value from TargetValues.
  [[nodiscard]] float Encode(double value) const {
    return classes.empty() ? scaler(value) : static_cast<float>(value);
  }
};

}  // namespace lamella
