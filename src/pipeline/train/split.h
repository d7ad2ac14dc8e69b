#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "features/rows.h"
#include "lamella/data/table.h"
#include "learner/learner.h"

namespace lamella {

struct Split {
  Rows training;
  Rows validation;
};

// The classes that a split keeps in proportion. For regression there is one.
struct Strata {
  std::size_t count = 1;
  std::function<std::size_t(std::size_t row)> of = [](std::size_t) { return 0; };
};

// Both hold out about `wanted` rows at random, but never the last row of a stratum.

Split SplitRows(const Rows& rows, std::size_t wanted, const Strata& strata, std::uint64_t seed);

// Rows with the same text in `groups` stay together.
Split SplitGroups(const Rows& rows, std::size_t wanted, const Strata& strata,
                  const TextColumn& groups, std::uint64_t seed);

// By whichever of those two suits. `groups` may be null.
Split SplitOff(const Rows& rows, std::size_t wanted, const Strata& strata, const TextColumn* groups,
               std::uint64_t seed);

// A fold for each row, at random, with each stratum spread evenly. `groups` may be null.
std::vector<std::uint8_t> DealFolds(const Rows& rows, std::size_t count, const Strata& strata,
                                    const TextColumn* groups, std::uint64_t seed);

// For each fold that has some of the rows but not all, those rows held out of the others.
std::vector<Split> SplitsOf(const Rows& rows, std::span<const std::uint8_t> folds);

// Gives kNoFold to each row or group that has over half of a stratum, which the rest could not
// teach.
void SpareFromFolds(const Rows& rows, const Strata& strata, const TextColumn* groups,
                    std::span<std::uint8_t> folds);

}  // namespace lamella
