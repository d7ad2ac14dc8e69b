#pragma once

// A Preprocessor is a model's fitted preprocessing: the encoders that turn the rows of a table into
// a learner's inputs and targets. Training fits it first, encodes the rows with it, and then joins
// it with the fitted predictor to make a SingleModel.

#include <memory>
#include <span>

#include "features/input_encoder.h"
#include "features/row_sketch.h"
#include "features/temporal/linear_path.h"
#include "features/temporal/series_encoder.h"
#include "learner/learner.h"
#include "pipeline/model/model_schema.h"
#include "pipeline/model/open_data.h"

namespace lamella {

struct Preprocessor : ModelSchema {
  InputEncoder inputs;
  bool kernel_matrix = false;  // whether the inputs are the values of a precomputed kernel
  // The next two are for a time series. `series` describes the lag columns, which a table must have
  // before it is encoded, and the learner is given the targets' residuals from `path`.
  std::shared_ptr<const SeriesEncoder> series;
  LinearPath path;
  RowSketch seen;  // hashes of the encoded training rows, by which a report recognises them

  // Whether the predictor is recurrent, and so reads the earlier steps of each row's sequence.
  [[nodiscard]] bool IsStateful() const { return sequences || (series && series->use.recurrent); }

  // Returns the steps that the predictor reads to predict `rows`. Without state, each row is its
  // own only step.
  [[nodiscard]] Sequences::History HistoryOf(const Table& table, const Rows& rows) const;

  [[nodiscard]] ColumnRequest RequiredColumns() const { return {*this, {{&inputs}}}; }

  // Returns a function that names each encoded input. It refers to this object.
  [[nodiscard]] InputNamer Namer() const {
    return [this](std::size_t input) { return inputs.NameOf(input); };
  }

  // Encodes just what the predictor reads. For a stateful one that is only the rows' histories.
  Inputs EncodeForPrediction(const Table& table, const Rows& rows, ThreadPool& pool,
                             EncodingWarnings& warnings) const;

  // Also encodes the rows themselves in every case, for the checks that compare or hash them.
  Inputs EncodeInputs(const Table& table, const Rows& rows, ThreadPool& pool,
                      EncodingWarnings& warnings) const;

  // Encodes training examples. Every row must have all its targets. `class_weights` may be empty.
  Examples Encode(const Table& table, const Rows& rows, std::span<const double> class_weights,
                  ThreadPool& pool, EncodingWarnings& warnings) const;
};

}  // namespace lamella
