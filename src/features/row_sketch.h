#pragma once

// Detects duplicate rows by hashing their encoded inputs. Training uses the hashes to warn of rows
// that appear on both sides of a split. A model keeps a RowSketch of its training rows, so that a
// report can warn when it is being scored on rows that it has already seen.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/examples.h"

namespace lamella {

using RowHashes = std::vector<std::uint64_t>;

// Returns a hash for each row. Rows with equal inputs get equal hashes.
RowHashes HashRows(const Inputs& inputs, ThreadPool& pool);

// Hashes the rows as if each cell had been drawn at random from its column. This gives a baseline:
// how often rows would repeat just because their columns have few values.
RowHashes HashScrambledRows(const Inputs& inputs, ThreadPool& pool);

// `sides` gives each row's part of a split, with 0 for training. Returns the fraction of the rows
// outside side 0 that have a duplicate on another side.
double DuplicateFraction(std::span<const std::uint64_t> hashes,
                         std::span<const std::uint32_t> sides);

// A Bloom filter with one hash function, of at most 32 kB. One new row in sixteen passes it too, so
// it estimates how many of some rows were seen, but says little about any one of them.
struct RowSketch {
  struct Overlap {
    // The estimated fraction of the rows that were seen in training.
    double share;
    double unnoticed;  // a fraction this small could not be told from chance
    bool clear;        // whether more rows pass than chance can explain
  };

  static RowSketch Of(std::span<const std::uint64_t> hashes);

  // Returns nothing if the sketch covers too few of these rows.
  [[nodiscard]] std::optional<Overlap> OverlapWith(std::span<const std::uint64_t> hashes) const;

  std::vector<std::uint8_t> bits;  // empty if the training rows are unknown
  // A power of 2. The sketch covers only the hashes that are multiples of it.
  std::uint64_t every = 1;
  double duplicate_fraction = 0;  // the fraction of training rows that equal another
};

}  // namespace lamella
