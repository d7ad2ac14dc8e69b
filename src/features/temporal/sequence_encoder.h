#pragma once

// A SequenceEncoder describes how the rows of a table form labelled sequences, for a recurrent net
// that predicts a target for each step or for each whole sequence. (Forecasting uses a
// SeriesEncoder.)

#include <optional>
#include <span>
#include <string>

#include "features/target_encoder.h"
#include "features/temporal/clock.h"
#include "features/temporal/sequences.h"
#include "lamella/features/series_options.h"

namespace lamella {

struct SequenceEncoder {
  std::string column;          // names the sequence of each row
  std::optional<Clock> clock;  // reads the times that order the steps; unset for file order
  LabelPer label_per = LabelPer::kStep;  // whether a label belongs to a step or a whole sequence

  // Takes `label_per` from the options or, if they leave it unset, infers it from `rows`. Each of
  // `rows` must have all its targets. Throws Error if it cannot be inferred.
  static SequenceEncoder Fit(const Table& table, const SeriesOptions& options,
                             std::span<const TargetValues> targets, const Rows& rows);

  // Groups and orders the rows of a table. Throws Error for a row with no sequence name or no time.
  [[nodiscard]] Sequences In(const Table& table) const;
};

// Returns the last of `rows` in each sequence. Each of `rows` must have all its targets. Throws
// Error if the targets change within a sequence.
Rows LastLabelledSteps(const Table& table, const Sequences& sequences,
                       std::span<const TargetValues> targets, Rows rows);

// Whether `column` divides `rows` into several sequences, and no target changes within any of them.
bool HasOneLabelEach(const Table& table, const std::string& column,
                     std::span<const TargetValues> targets, const Rows& rows);

}  // namespace lamella
