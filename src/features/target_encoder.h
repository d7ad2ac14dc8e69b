#pragma once

// A TargetEncoder maps a target column to what a learner predicts: the index of a class, like
// scikit-learn's LabelEncoder, or a scaled number for regression. It also decides which of those
// two tasks a column calls for. TargetValues is a column that an encoder has read.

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
#include "lamella/features/threshold.h"

namespace lamella {

// A target column as numbers: the value itself for regression, or else the index of the class. NaN
// is a missing value.
class TargetValues {
 public:
  // Stands for a label that is none of the encoder's classes.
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
  // The row's label as it was spelled. Requires a classification target.
  [[nodiscard]] std::string_view Label(std::size_t row) const { return (*labels_)[row]; }

 private:
  std::shared_ptr<const NumberColumn> numbers_;
  std::shared_ptr<const TextColumn> labels_;
  std::vector<double> classes_;  // the class of each distinct label
};

// Guesses classification for words and for a few distinct whole numbers, and otherwise regression.
Task GuessTask(const Table& table, const Column& column, const Rows& rows);
// Guesses classification only for words, since a time series of small counts is common.
Task TaskOfSeries(const Table& table, const Column& column);

struct TargetEncoder {
  std::string column;
  std::vector<std::string> classes;  // empty for regression
  Scaler scaler;
  RegressionSpec regression;
  // The best prediction without any input: each class's share of the training rows, or their mean.
  std::vector<double> baseline;
  // The scale of a regression target in training, even if it is not scaled. The model file omits
  // it.
  double spread = 1;
  // For novelty detection, which has no target column and takes every training row as an inlier.
  bool one_class = false;
  bool given = false;    // whether the caller chose the classes
  Diagnostics warnings;  // about how the column's cells were read
  // As in TargetInfo, from --threshold and --costs. The model file keeps those of TargetInfo.
  std::optional<Threshold> threshold;
  std::vector<double> costs;
  std::optional<std::string> unit;  // the unit of a regression target's numbers, if any

  // What a model predicts for this target.
  [[nodiscard]] OutputSpec Output() const {
    return classes.empty() ? OutputSpec::Regression(regression)
                           : OutputSpec::Classes(classes.size());
  }

  static TargetEncoder OneClass() {
    return {.classes = {"inlier", "outlier"}, .baseline = {1, 0}, .one_class = true};
  }

  // Chooses the task if none is given, and lists the classes. Throws Error if the column cannot
  // serve as a target. With `literal`, every non-empty label is a class of its own, however it is
  // spelled. The `declared` labels are classes even if the rows lack them.
  static TargetEncoder Choose(const Table& table, const Column& column, const Rows& rows,
                              std::optional<Task> task, bool literal = false,
                              std::span<const std::string> declared = {});

  // Makes a classification target with exactly these classes, in this order.
  static TargetEncoder Given(const Table& table, const Column& column, const Rows& rows,
                             const std::vector<std::string>& labels);

  // Warns of choices that the user may not have meant, such as a class named NA.
  [[nodiscard]] Diagnostics Warnings() const;

  // Throws Error if the rows all have the same target.
  void RequireDistinctValues(const Table& table, const TargetValues& values,
                             const Rows& training) const;

  // Fits the baseline, and the scaler of a regression target if `scale` is set. `resist_outliers`
  // selects ResistantScaler, and without `centre` zero stays zero.
  void Fit(const TargetValues& values, const Rows& training, bool scale, bool resist_outliers,
           bool centre);

  // Reads this target's column from a table. `missing` lists spellings of a missing value besides
  // those that the table was read with.
  [[nodiscard]] TargetValues Read(const Table& table, std::span<const std::string> missing) const;

  // Converts an element of TargetValues to what a learner is trained on.
  [[nodiscard]] float Encode(double value) const {
    return classes.empty() ? scaler(value) : static_cast<float>(value);
  }
};

}  // namespace lamella
