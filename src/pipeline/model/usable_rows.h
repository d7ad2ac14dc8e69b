#pragma once

// Chooses the rows of a table that can be trained on or scored: those with a positive sample weight
// and a value for every target.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "features/rows.h"
#include "features/target_encoder.h"
#include "features/temporal/sequence_encoder.h"
#include "lamella/data/table.h"

namespace lamella {

// Filters rows, and counts those that it drops, over all the chunks of a file.
class SkippedRows {
 public:
  // Returns the rows whose weight is above zero, or all rows if `weight` is empty. Throws Error for
  // a weight that is negative or missing.
  Rows WithWeight(const Table& table, const std::string& weight);

  // Removes from `rows` those that lack a value for any target.
  void DropMissingTargets(const Table& table, std::span<const TargetValues> targets, Rows& rows);

  // Like DropMissingTargets, but if each sequence has one label, it then keeps one row for each
  // sequence. `sequences` may be null.
  void KeepLabelled(const Table& table, std::span<const TargetValues> targets,
                    const SequenceEncoder* sequences, Rows& rows);

  void CountUnlabelled(const Table& table);  // counts every row of the table as dropped

  [[nodiscard]] Diagnostics Notes() const;  // on the rows dropped so far

 private:
  std::size_t weightless_ = 0;
  std::size_t unlabelled_ = 0;
  std::size_t sequences_ = 0;
  std::string first_unlabelled_;
};

// Throws Error for the first row whose label is not one of its target's classes.
void RequireKnownClasses(const Table& table, const Rows& rows,
                         std::span<const TargetEncoder> targets,
                         std::span<const TargetValues> values);

// Reads each target from its column. `missing` lists further spellings of a missing value.
std::vector<TargetValues> ReadTargets(const Table& table, std::span<const TargetEncoder> targets,
                                      std::span<const std::string> missing);

}  // namespace lamella
