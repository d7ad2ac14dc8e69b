#pragma once

#include <optional>
#include <span>
#include <string>

#include "features/target_encoder.h"
#include "features/temporal/clock.h"
#include "features/temporal/sequences.h"
#include "lamella/features/series_options.h"

namespace lamella {

// How the rows of a table are taken as sequences, whose steps a recurrent net labels.
struct SequenceEncoder {
  std::string column;
  std::optional<Clock> clock;  // that orders the steps, unless the table does. It has no step
  LabelPer label_per = LabelPer::kStep;

  // `rows` have all their targets. Throws Error if it is not clear what those are of.
  static SequenceEncoder Fit(const Table& table, const SeriesOptions& options,
                             std::span<const TargetValues> targets, const Rows& rows);

  // Throws Error for a row with no sequence or no time.
  [[nodiscard]] Sequences In(const Table& table) const;

  // Of rows that have their targets, the last of each sequence. Throws Error if one has several
  // labels.
  [[nodiscard]] Rows LastLabelled(const Table& table, std::span<const TargetValues> targets,
                                  Rows rows) const;
};

// Whether there are several sequences, and no target changes within any.
bool HasOneLabelEach(const Table& table, const std::string& column,
                     std::span<const TargetValues> targets, const Rows& rows);

}  // namespace lamella
