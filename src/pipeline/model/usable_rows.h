#pragma once

// Chooses the rows of a table that can be trained on or scored: those with a positive sample weight
// and a value for every target.

#include <cstddef>
#include <memory>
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

// Returns a row's sample weight times the weight of its class. `class_weights` may be empty.
inline double WeightOf(const Rows& rows, std::size_t row, const TargetValues& classes,
                       std::span<const double> class_weights) {
  return rows.Weight(row) *
         (class_weights.empty() ? 1 : class_weights[static_cast<std::size_t>(classes[row])]);
}

// Makes a column of derived values, such as sample weights, with one for each row of a table.
template <class Values>
std::shared_ptr<const NumberColumn> NumberColumnOf(const Values& values) {
  auto column = std::make_shared<NumberColumn>();
  for (const double value : values) column->values.push_back(value);
  return column;
}

}  // namespace lamella
