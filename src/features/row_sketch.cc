#include "features/row_sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/distributions.h"
#include "base/random.h"

namespace lamella {
namespace {

constexpr std::size_t kMostRows = 1 << 14;  // more rows than this are sampled
constexpr std::uint32_t kMostSteps = 32;
constexpr std::size_t kBytesPerRow = 2;

// Duplicates share a hash, so sampling by hash takes both or neither.
std::uint64_t EveryFor(std::size_t rows) { return std::bit_ceil(rows / kMostRows + 1); }

std::uint64_t HashOf(std::uint64_t place, std::uint32_t word) {
  return Random::Mix(place << 32 | word);
}

std::uint64_t HashOf(std::uint64_t place, float value) {
  return HashOf(place, std::bit_cast<std::uint32_t>(value + 0.0F));  // -0 becomes 0
}

// row_of(row, place) gives the row whose cell is used in that place, and rest() hashes the sparse
// inputs.
template <class RowOf, class HashRest>
RowHashes HashAll(const Inputs& inputs, ThreadPool& pool, const RowOf& row_of,
                  const HashRest& rest) {
  constexpr std::size_t kBlockRows = 4096;
  const std::size_t numbers = inputs.shape.numbers;
  const std::size_t categories = inputs.shape.category_counts.size();
  RowHashes hashes(inputs.rows);
  const std::size_t blocks = RoundUp(inputs.rows, kBlockRows) / kBlockRows;
  pool.ForEach(blocks, [&](std::size_t block) {
    const IndexRange rows = IndexRange::Even(inputs.rows, block, blocks);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      std::uint64_t sum = inputs.shape.sparse > 0 ? rest(row, numbers + categories) : 0;
      for (std::size_t i = 0; i < numbers; ++i) {
        sum += HashOf(i, inputs.numbers[row_of(row, i) * numbers + i]);
      }
      for (std::size_t i = 0; i < categories; ++i) {
        sum += HashOf(numbers + i, inputs.codes[row_of(row, numbers + i) * categories + i]);
      }
      hashes[row] = Random::Mix(sum);
    }
  });
  return hashes;
}

// Returns the multiples of `every` in order. Hashes are uniform, so a counting sort on their top
// bits nearly finishes the job.
RowHashes SortedMultiples(std::span<const std::uint64_t> hashes, std::uint64_t every) {
  const auto shift = 64 - std::bit_width(hashes.size() / every | 1);
  const auto is_multiple = [&](std::uint64_t hash) { return (hash & (every - 1)) == 0; };
  std::vector<std::uint32_t> starts((UINT64_MAX >> shift) + 2);
  for (const std::uint64_t hash : hashes) starts[(hash >> shift) + 1] += is_multiple(hash) ? 1 : 0;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  RowHashes sorted(starts.back());
  for (const std::uint64_t hash : hashes) {
    if (is_multiple(hash)) sorted[starts[hash >> shift]++] = hash;
  }
  for (std::uint32_t first = 0; const std::uint32_t end : starts) {
    if (end > first + 1) std::sort(sorted.begin() + first, sorted.begin() + end);
    first = end;
  }
  return sorted;
}

std::size_t BitOf(std::uint64_t hash, std::size_t bytes) { return (hash >> 32) % (8 * bytes); }

}  // namespace

// For a sequence, the last steps that lead up to a row count as part of the row.
RowHashes HashRows(const Inputs& inputs, ThreadPool& pool) {
  if (inputs.steps) {
    const RowHashes steps = HashRows(*inputs.steps, pool);
    return Mapped(inputs.spans, [&](SequenceSpan span) {
      std::uint64_t hash = 0;
      for (std::size_t step = std::max(span.first + kMostSteps, span.last) - kMostSteps;
           step <= span.last; ++step) {
        hash = Random::Mix(hash + steps[step]);
      }
      return hash;
    });
  }
  return HashAll(
      inputs, pool, [](std::size_t row, std::size_t /*place*/) { return row; },
      [&](std::size_t row, std::size_t first) {
        std::uint64_t sum = 0;
        for (std::size_t i = inputs.sparse_starts[row]; i < inputs.sparse_starts[row + 1]; ++i) {
          sum += HashOf(first + inputs.sparse_indices[i], inputs.sparse_values[i]);
        }
        return sum;
      });
}

RowHashes HashScrambledRows(const Inputs& inputs, ThreadPool& pool) {
  constexpr std::size_t kFewSparse = 64;  // with more, scrambled rows would never repeat
  const auto donor = [&](std::size_t row, std::size_t place) {
    return Random(row, Purpose::kShuffle, place).Below(inputs.rows);
  };
  return HashAll(inputs, pool, donor, [&](std::size_t row, std::size_t first) -> std::uint64_t {
    if (inputs.shape.sparse > kFewSparse) return row;
    std::uint64_t sum = 0;
    for (std::size_t input = 0; input < inputs.shape.sparse; ++input) {
      const std::size_t from = donor(row, first + input);
      for (std::size_t i = inputs.sparse_starts[from]; i < inputs.sparse_starts[from + 1]; ++i) {
        if (inputs.sparse_indices[i] == input) {
          sum += HashOf(first + input, inputs.sparse_values[i]);
        }
      }
    }
    return sum;
  });
}

double DuplicateFraction(std::span<const std::uint64_t> hashes,
                         std::span<const std::uint32_t> sides) {
  const std::uint64_t every = EveryFor(hashes.size());
  std::vector<std::pair<std::uint64_t, std::uint32_t>> rows;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    if ((hashes[i] & (every - 1)) == 0) rows.emplace_back(hashes[i], sides[i]);
  }
  std::ranges::sort(rows);
  double asked = 0;
  double duplicates = 0;
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    double count = 0;
    for (; end < rows.size() && rows[end].first == rows[first].first; ++end) {
      count += rows[end].second > 0 ? 1 : 0;
    }
    asked += count;
    duplicates += rows[first].second != rows[end - 1].second ? count : 0;
  }
  return duplicates / std::max(asked, 1.0);
}

RowSketch RowSketch::Of(std::span<const std::uint64_t> hashes) {
  RowSketch sketch{.every = EveryFor(hashes.size())};
  const RowHashes covered = SortedMultiples(hashes, sketch.every);
  if (covered.empty()) return {};
  std::size_t distinct = 0;
  std::size_t duplicates = 0;
  for (std::size_t first = 0, end = 0; first < covered.size(); first = end, ++distinct) {
    while (end < covered.size() && covered[end] == covered[first]) ++end;
    duplicates += end - first > 1 ? end - first : 0;
  }
  sketch.duplicate_fraction = static_cast<double>(duplicates) / static_cast<double>(covered.size());
  sketch.bits.resize(kBytesPerRow * std::min(distinct, kMostRows));
  for (const std::uint64_t hash : covered) {
    const std::size_t bit = BitOf(hash, sketch.bits.size());
    sketch.bits[bit / 8] |= 1U << (bit % 8);
  }
  return sketch;
}

std::optional<RowSketch::Overlap> RowSketch::OverlapWith(
    std::span<const std::uint64_t> hashes) const {
  constexpr std::size_t kFewestToCompare = 3;
  constexpr double kRareLuck = 1e-3;
  if (bits.empty()) return std::nullopt;
  const auto passes = [&](std::uint64_t hash) {
    const std::size_t bit = BitOf(hash, bits.size());
    return (bits[bit / 8] >> (bit % 8) & 1U) != 0;
  };
  const auto count_in = [&](const RowHashes& some) {
    return static_cast<std::size_t>(std::ranges::count_if(some, passes));
  };
  double chance = 0;
  for (const std::uint8_t byte : bits) chance += std::popcount(byte);
  chance /= 8 * static_cast<double>(bits.size());

  RowHashes covered = SortedMultiples(hashes, every);
  const double passed =
      static_cast<double>(count_in(covered)) / static_cast<double>(covered.size());
  // Copies of one row pass or fail together, so the significance test counts each row once.
  covered.erase(std::ranges::unique(covered).begin(), covered.end());
  if (covered.size() < kFewestToCompare || chance == 1) return std::nullopt;
  const auto count = static_cast<double>(covered.size());
  return Overlap{std::max((passed - chance) / (1 - chance), 0.0),
                 3 * std::sqrt(chance / (1 - chance) / count) + 1 / count,
                 BinomialTail(count_in(covered), covered.size(), chance) < kRareLuck};
}

}  // namespace lamella
