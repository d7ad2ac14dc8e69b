#pragma once

// Every division of rows into training and validation rows is made here. A Splitter knows how the
// rows must be divided (at random, by class, by group or by time), and gives either one hold-out
// Split or the Folds of a cross-validation. A stream, whose rows are never all in memory, is split
// one chunk at a time by SplitStreamChunk.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "features/rows.h"
#include "lamella/data/table.h"

namespace lamella {

// Two disjoint sets of rows from one table.
struct Split {
  Rows training;
  Rows validation;
};

// The classes that a stratified split keeps in proportion. The default, one stratum for all rows,
// gives an unstratified split.
struct Strata {
  std::size_t count = 1;
  std::function<std::size_t(std::size_t row)> of = [](std::size_t) { return 0; };
};

// The folds of a cross-validation. Each Split is built on demand, because leave-one-out would
// otherwise take memory that is quadratic in the rows.
struct Folds {
  Rows rows;
  // For each of `rows`, the number of its fold, from 1. A row numbered 0 is only ever trained on.
  std::vector<std::uint32_t> numbers;
  std::size_t count = 0;
  bool forward = false;  // whether each fold is predicted from the earlier folds alone

  // The split whose validation rows are fold `index`, which counts from 0.
  [[nodiscard]] Split operator[](std::size_t index) const;
};

// Divides some rows of a table. It keeps references to the rows and the groups.
class Splitter {
 public:
  // If the boundary of a hold-out split falls among rows of equal time, the side that gets them
  // all.
  enum class Ties { kToTraining, kToValidation };

  // Splits at random, with each stratum in proportion. Unless `groups` is null, the rows that have
  // the same value in that column stay together.
  Splitter(const Rows& rows, Strata strata, const TextColumn* groups, std::uint64_t seed);

  // Splits by time, so that training rows precede validation rows. `times` has an element for each
  // of `rows`, and rows of equal time stay together.
  Splitter(const Rows& rows, const std::vector<double>& times, Ties ties = Ties::kToTraining);

  // Holds out about `wanted` rows, but never the last row of a stratum, nor the earliest time.
  [[nodiscard]] Split HoldOut(std::size_t wanted) const;

  // Makes `count` folds, or fewer if there are too few rows, groups or times. A random splitter
  // makes at most kMostRandomFolds.
  [[nodiscard]] Folds KFold(std::size_t count) const;
  static constexpr std::size_t kMostRandomFolds = 250;

  // The remaining methods are for a random splitter.

  // Makes a fold of each row, or of each group.
  [[nodiscard]] Folds LeaveOneOut() const;

  // Returns the fold of each row, from 0, in the compact form that a learner takes.
  [[nodiscard]] std::vector<std::uint8_t> AssignFolds(std::size_t count) const;

  // As AssignFolds, for an ensemble whose members each hold out one fold. A row or group that makes
  // up over half of its stratum gets kNoFold, because a member without it could not learn that
  // class.
  [[nodiscard]] std::vector<std::uint8_t> AssignMemberFolds(std::size_t count) const;

 private:
  [[nodiscard]] Split HoldOutRows(std::size_t wanted) const;
  [[nodiscard]] Split HoldOutGroups(std::size_t wanted) const;
  [[nodiscard]] Split HoldOutLatest(std::size_t wanted) const;
  [[nodiscard]] std::vector<std::size_t> StratumSizes() const;
  [[nodiscard]] std::vector<std::uint32_t> Permutation() const;  // of the groups, or else the rows

  const Rows& rows_;
  Strata strata_;
  const TextColumn* groups_ = nullptr;
  std::uint64_t seed_ = 0;
  std::vector<std::size_t> time_ranks_;  // for each row, how many are earlier; empty if random
  Ties ties_ = Ties::kToTraining;
};

// Holds out each row with probability `fraction`. The draw is keyed by the row's line in the file
// or, unless `group` is empty, by its value in that column in any spelling. The result therefore
// does not depend on how the stream is cut into chunks.
Split SplitStreamChunk(const Table& table, const Rows& rows, const std::string& group,
                       double fraction, std::uint64_t seed);

}  // namespace lamella
