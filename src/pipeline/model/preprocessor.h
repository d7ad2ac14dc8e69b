#pragma once

// A Preprocessor is a model's fitted preprocessing: the encoders that turn the rows of a table into
// a learner's inputs and targets. Training fits it first, encodes the rows with it, and then joins
// it with the fitted predictor to make a SingleModel.

#include <span>

#include "features/input_encoder.h"
#include "features/row_sketch.h"
#include "features/temporal/linear_path.h"
#include "learner/learner.h"
#include "pipeline/model/model_schema.h"
#include "pipeline/model/open_data.h"

namespace lamella {

struct Preprocessor : ModelSchema {
  InputEncoder inputs;
  bool kernel_matrix = false;  // whether the inputs are the values of a precomputed kernel
  LinearPath path;  // for a time series; the learner is given the targets' residuals from it
  RowSketch seen;   // hashes of the encoded training rows, by which a report recognises them

  [[nodiscard]] ColumnRequest RequiredColumns() const { return {*this, {{&inputs}}}; }

  // Returns a function that names each encoded input. It refers to this object.
  [[nodiscard]] InputNamer Namer() const {
    return [this](std::size_t input) { return inputs.NameOf(input); };
  }

  // Encodes just what the predictor reads. For a stateful one that is only the rows' histories.
  Inputs EncodeForPrediction(const Table& table, const Rows& rows, ThreadPool& pool,
                             EncodingWarnings& warnings = EncodingWarnings::Discard()) const;

  // Also encodes the rows themselves in every case, for the checks that compare or hash them.
  Inputs EncodeInputs(const Table& table, const Rows& rows, ThreadPool& pool,
                      EncodingWarnings& warnings = EncodingWarnings::Discard()) const;

  // Encodes training examples. Every row must have all its targets. `class_weights` may be empty.
  Examples Encode(const Table& table, const Rows& rows, std::span<const double> class_weights,
                  ThreadPool& pool, EncodingWarnings& warnings = EncodingWarnings::Discard()) const;

  // For a precomputed kernel: returns, for each training row, the encoded input that holds the
  // kernel's values with that row. A delimited table has one column for each of its rows, in order.
  // In a LIBSVM file each row names its own column, as 0:SERIAL. Throws Error if it is neither.
  [[nodiscard]] std::vector<std::uint32_t> KernelColumnsOf(const Table& table,
                                                           const Rows& rows) const;
};

}  // namespace lamella
