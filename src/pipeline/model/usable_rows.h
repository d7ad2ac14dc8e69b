#pragma once

// Chooses the rows that can be learned from or scored.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "features/rows.h"
#include "features/target_encoder.h"
#include "features/temporal/sequence_encoder.h"
#include "lamella/data/table.h"

namespace lamella {

// Rows that were left out, counted over all chunks of a file.
class LeftOut {
 public:
  // The rows whose weight is above zero; all of them if `weight` is empty. Throws Error for a
  // weight that is negative or absent.
  Rows WithWeight(const Table& table, const std::string& weight);

  void RemoveGaps(const Table& table, std::span<const TargetValues> targets, Rows& rows);

  // The same, and where a sequence has one label it keeps one row for that. The rule may be null.
  void KeepAnswered(const Table& table, std::span<const TargetValues> targets,
                    const SequenceEncoder* sequences, Rows& rows);

  void CountUnlabelled(const Table& table);  // all its rows

  [[nodiscard]] std::vector<std::string> Notes() const;

 private:
  std::size_t weightless_ = 0;
  std::size_t unlabelled_ = 0;
  std::size_t sequences_ = 0;
  std::string first_unlabelled_;
};

// Throws Error for the first row with a class that its target lacks.
void RequireKnownClasses(const Table& table, const Rows& rows,
                         std::span<const TargetEncoder> targets,
                         std::span<const TargetValues> values);

std::vector<TargetValues> ReadTargets(const Table& table, std::span<const TargetEncoder> targets,
                                      std::span<const std::string> missing);

}  // namespace lamella
