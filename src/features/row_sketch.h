#pragma once

// Tells rows that a learner has met from new ones, by their encoded inputs.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/examples.h"

namespace lamella {

using RowHashes = std::vector<std::uint64_t>;

RowHashes HashRows(const Inputs& inputs, ThreadPool& pool);

// As if each cell had been drawn from its column at random. Rows then repeat only as often as the
// few values of their columns make them.
RowHashes HashScrambledRows(const Inputs& inputs, ThreadPool& pool);

// Of the rows on the sides from 1 up: the share that have a twin on another side.
double DuplicateFraction(std::span<const std::uint64_t> hashes,
                         std::span<const std::uint32_t> sides);

// A Bloom filter with one hash, of at most 32 kB. One new row in sixteen passes it too, so it tells
// how many of some rows were met, and says little about any one of them.
struct RowSketch {
  struct Overlap {
    double share;
    double unnoticed;  // a share that might have passed for chance
    bool clear;        // whether more rows pass than chance would let
  };

  static RowSketch Of(std::span<const std::uint64_t> hashes);

  // Nothing if it covers too few of these rows.
  [[nodiscard]] std::optional<Overlap> OverlapWith(std::span<const std::uint64_t> hashes) const;

  std::vector<std::uint8_t> bits;  // none if the rows are unknown
  std::uint64_t every = 1;         // a power of 2. It covers the hashes that are multiples of it
  double duplicate_fraction = 0;   // the share of the rows that are just like another
};

}  // namespace lamella
