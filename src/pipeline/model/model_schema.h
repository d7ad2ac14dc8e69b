#pragma once

// A ModelSchema says which columns a model reads and which targets it predicts. It holds no input
// encoder and no weight, so every kind of model has one, and it is all that scoring needs.

#include <memory>
#include <vector>

#include "features/target_encoder.h"
#include "features/temporal/sequence_encoder.h"
#include "features/temporal/series_encoder.h"
#include "lamella/pipeline/model.h"

namespace lamella {

struct ModelSchema {
  ModelInfo info;  // the public description, including the training columns in their order
  Habits habits;   // how the training file was written: its header, delimiter and missing values
  std::vector<TargetEncoder> targets;
  std::shared_ptr<const SequenceEncoder> sequences;  // null unless the rows form labelled sequences
  // For a time series: the lag columns, which a table must have before it is encoded. Otherwise
  // null.
  std::shared_ptr<const SeriesEncoder> series;

  // Returns the kind and size of the prediction for each target.
  [[nodiscard]] OutputSpecs OutputSpecsOfTargets() const;

  // Whether a row can be predicted without the other rows of its table, so that a file can be read
  // in chunks. That is false for time series and for sequences.
  [[nodiscard]] bool RowsAreIndependent() const { return !info.series && !sequences; }

  // Whether each sequence gets one prediction, rather than each of its steps.
  [[nodiscard]] bool LabelsWholeSequences() const {
    return sequences && sequences->label_per == LabelPer::kSequence;
  }

  // Whether the predictor is recurrent, and so reads the earlier steps of each row's sequence.
  [[nodiscard]] bool IsStateful() const { return sequences || (series && series->use.recurrent); }

  // Returns the steps that the predictor reads to predict `rows`. Without state, each row is its
  // own only step.
  [[nodiscard]] Sequences::History HistoryOf(const Table& table, const Rows& rows) const;

  // Reads each target from its column of the table.
  [[nodiscard]] std::vector<TargetValues> TargetsIn(const Table& table) const;

  // Returns the rows whose cells are inputs when `rows` are predicted. For sequences they are all
  // the steps that lead up to `rows`, each with the greatest weight in its sequence.
  [[nodiscard]] Rows InputRowsFor(const Table& table, const Rows& rows) const;

  // Throws Error unless the source has every input column. A name may differ in letter case, unless
  // the training data had another column of that name.
  void RequireInputs(const Source& source) const;
};

}  // namespace lamella
