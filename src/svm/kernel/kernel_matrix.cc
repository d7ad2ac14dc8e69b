#include "svm/kernel/kernel_matrix.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/fail.h"

namespace lamella::svm {

using kernels::Gram;
using kernels::kTileWidth;

namespace {

// A cache is used if a value costs at least kCostlyCycles, and kMinCachedRows rows fit in it.
constexpr double kCostlyCycles = 2.5;
constexpr double kMinCachedRows = 1024;

// Calls visit(run, class) for each run of consecutive rows of the same class.
template <class Visit>
void ForEachRun(RowList rows, const ClassIndex& class_index, const Visit& visit) {
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const std::uint32_t row_class = class_index.class_of[rows[begin]];
    while (end < rows.size() && class_index.class_of[rows[end]] == row_class) ++end;
    visit(IndexRange{begin, end}, row_class);
  }
}

template <class T>
std::vector<T*> LinesOf(T* matrix, std::size_t rows, std::size_t stride) {
  std::vector<T*> lines(rows);
  for (std::size_t row = 0; row < rows; ++row) lines[row] = matrix + row * stride;
  return lines;
}

double Times(std::size_t a, std::size_t b) {
  return static_cast<double>(a) * static_cast<double>(b);
}

}  // namespace

void FailOverflow() {
  Fail("the kernel's values overflow; scale the inputs, or lower its gamma or its degree");
}

KernelMatrix::KernelMatrix(RowSource vectors, Kernel kernel, ClassIndex class_index,
                           double cache_bytes, Workers& workers)
    : vectors_(std::move(vectors)),
      kernel_(std::move(kernel)),
      class_index_(std::move(class_index)),
      row_format_(RowFormat::For(vectors_, kernel_)),
      cache_bytes_(cache_bytes) {
  if (UsesDotProducts(kernel_.kind)) {
    rounding_ = RoundingError::For(row_format_, kernel_, Packed<float>(workers).LargestSquare());
    if (!rounding_.allows_float) {
      std::get<0>(packed_).reset();
      const double square = Packed<double>(workers).LargestSquare();
      if (!std::isfinite(4 * square)) FailOverflow();
      rounding_.in_double = RoundingError::For(row_format_, kernel_, square).in_double;
    }
  }
  const auto longest =
      static_cast<double>(std::ranges::max(Mapped(class_index_.members, std::ranges::size)));
  const double needed = std::min(kMinCachedRows, longest) * longest * sizeof(float);
  if (row_format_.cycles >= kCostlyCycles && cache_bytes >= needed) {
    cache_.emplace(class_index_, cache_bytes);
  }
}

template <class T>
const PackedRows<T>& KernelMatrix::Packed(Workers& workers) {
  const std::lock_guard lock(packed_mutex_);
  auto& packed = std::get<std::optional<PackedRows<T>>>(packed_);
  if (!packed) packed.emplace(vectors_, row_format_, workers);
  return *packed;
}

template <class T>
void KernelMatrix::Compute(RowList rows, RowList columns, std::span<T* const> out,
                           Workers& workers) {
  const PackedRows<T>& packed = Packed<T>(workers);
  if (!row_format_.dense && 8 * rows.size() <= columns.size()) {
    return ComputeTransposed(rows, columns, out, workers);
  }
  const double cycles = Times(rows.size() + 8, columns.size()) * row_format_.cycles;
  workers.ForEachTile(columns.size(), cycles, [&](IndexRange lanes, Workers::Workspace& workspace) {
    KernelTile<T>& tile = workspace.tile<T>();
    tile.Load(kernel_, packed, columns.subspan(lanes.begin, lanes.size()));
    tile.Write(packed, rows, [&](std::size_t i) { return out[i] + lanes.begin; });
  });
}

// Loading a sparse tile costs as much as running a hundred rows against it. So this variant makes
// tiles of the few rows instead of the many columns, and transposes the result.
template <class T>
void KernelMatrix::ComputeTransposed(RowList rows, RowList columns, std::span<T* const> out,
                                     Workers& workers) {
  constexpr std::size_t kColumnsInJob = 2048;
  const PackedRows<T>& packed = Packed<T>(workers);
  const std::size_t tiles = RoundUp(rows.size(), kTileWidth) / kTileWidth;
  const std::size_t parts = RoundUp(columns.size(), kColumnsInJob) / kColumnsInJob;
  workers.ForEach(
      tiles * parts, Times(tiles * kTileWidth, columns.size()) * row_format_.cycles,
      [&](std::size_t job, Workers::Workspace& workspace) {
        const std::size_t row = job / parts * kTileWidth;
        const std::size_t lanes = std::min(kTileWidth, rows.size() - row);
        KernelTile<T>& tile = workspace.tile<T>();
        tile.Load(kernel_, packed, rows.subspan(row, lanes));
        const IndexRange part = IndexRange::Even(columns.size(), job % parts, parts);
        for (std::size_t first = part.begin; first < part.end; first += KernelTile<T>::kChunk) {
          const auto lines = tile.Lines(
              packed, columns.subspan(first, std::min(KernelTile<T>::kChunk, part.end - first)));
          for (std::size_t lane = 0; lane < lanes; ++lane) {
            T* const to = out[row + lane] + first;
            for (std::size_t i = 0; i < lines.size(); ++i) to[i] = lines[i][lane];
          }
        }
      });
  for (T* const line : out) {
    std::fill(line + columns.size(), line + RoundUp(columns.size(), kTileWidth), 0);
  }
}

// A round of the solver misses only a few rows in the cache, so loading the column tiles would be
// half the work. The tiles are therefore kept, unless the class is too small to fill them.
template <class T>
void KernelMatrix::ComputeForClass(RowList rows, std::uint32_t column_class,
                                   std::span<T* const> out, Workers& workers) {
  const RowList columns = class_index_.members[column_class];
  if (!row_format_.dense || columns.size() < 4 * kTileWidth) {
    return Compute(rows, columns, out, workers);
  }
  const PackedRows<T>& packed = Packed<T>(workers);
  const std::vector<KernelTile<T>>& tiles = TilesOf<T>(column_class, workers);
  const double cycles = Times(rows.size() + 4, columns.size()) * row_format_.cycles;
  workers.ForEachTile(columns.size(), cycles, [&](IndexRange lanes, Workers::Workspace&) {
    tiles[lanes.begin / kTileWidth].Write(packed, rows,
                                          [&](std::size_t i) { return out[i] + lanes.begin; });
  });
}

template <class T>
const std::vector<KernelTile<T>>& KernelMatrix::TilesOf(std::uint32_t column_class,
                                                        Workers& workers) {
  const PackedRows<T>& packed = Packed<T>(workers);
  const std::lock_guard lock(tiles_mutex_);
  std::vector<KernelTile<T>>& kept = std::get<TilesByClass<T>>(tiles_)[column_class];
  if (!kept.empty()) return kept;
  const RowList rows = class_index_.members[column_class];
  std::vector<KernelTile<T>> tiles(RoundUp(rows.size(), kTileWidth) / kTileWidth);
  workers.ForEachTile(rows.size(), Times(8, rows.size()) * row_format_.cycles,
                      [&](IndexRange lanes, Workers::Workspace&) {
                        tiles[lanes.begin / kTileWidth].Load(
                            kernel_, packed, rows.subspan(lanes.begin, lanes.size()));
                      });
  return kept = std::move(tiles);
}

template <class T>
std::vector<KernelCache::Segment> KernelMatrix::Fetch(RowList rows, std::uint32_t column_class,
                                                      Workers& workers) {
  const KernelCache::SegmentType kind{column_class, sizeof(T)};
  const std::size_t stride = RoundUp(class_index_.members[column_class].size(), kTileWidth);
  std::vector<KernelCache::Segment> segments = cache_->Find(kind, rows);
  std::vector<std::uint32_t> missing;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!segments[i]) missing.push_back(rows[i]);
  }
  if (missing.empty()) return segments;

  // The rows of each class share a block of memory, which the cache keeps or frees whole.
  std::vector<KernelCache::Segment> computed;
  std::vector<T*> lines;
  ForEachRun(missing, class_index_, [&](IndexRange run, std::uint32_t /*row_class*/) {
    const auto block = std::make_shared<Aligned<T>>(Aligned<T>::Uninitialized(run.size() * stride));
    for (T* const line : LinesOf(block->data(), run.size(), stride)) {
      computed.emplace_back(block, lines.emplace_back(line));
    }
  });
  ComputeForClass<T>(missing, column_class, lines, workers);
  ForEachRun(missing, class_index_, [&](IndexRange run, std::uint32_t /*row_class*/) {
    cache_->Insert(kind, RowList(missing).subspan(run.begin, run.size()),
                   std::span(computed).subspan(run.begin, run.size()),
                   AllocatedBytes(run.size() * stride * sizeof(T)));
  });
  for (std::size_t i = 0, next = 0; i < rows.size(); ++i) {
    if (!segments[i]) segments[i] = std::move(computed[next++]);
  }
  return segments;
}

template <class T>
void KernelMatrix::Block(RowList rows, T* out, std::size_t stride, Workers& workers) {
  if (cache_) return BlockFromCache(rows, out, stride, workers);
  Compute<T>(rows, rows, LinesOf(out, rows.size(), stride), workers);
}

// The variables of most uncached rows will never move, so those rows get only their values with one
// another, and are not cached. The rest of the block follows from the cached rows by symmetry.
template <class T>
void KernelMatrix::BlockFromCache(RowList rows, T* out, std::size_t stride, Workers& workers) {
  std::vector<bool> known(rows.size(), true);
  ForEachRun(rows, class_index_, [&](IndexRange run, std::uint32_t column_class) {
    const bool most_of_class = 2 * run.size() > class_index_.members[column_class].size();
    const auto segments = most_of_class ? Fetch<T>(rows, column_class, workers)
                                        : cache_->Find({column_class, sizeof(T)}, rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto* values = static_cast<const T*>(segments[i].get());
      if (values == nullptr) known[i] = false;
      if (!known[i]) continue;
      for (std::size_t j = run.begin; j < run.end; ++j) {
        out[i * stride + j] = values[class_index_.position_of[rows[j]]];
      }
    }
  });

  std::vector<std::size_t> unknown;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!known[i]) unknown.push_back(i);
  }
  const std::vector<std::uint32_t> unknown_rows = Gathered(rows, unknown);
  const std::size_t small_stride = RoundUp(unknown.size(), kTileWidth);
  auto small = Aligned<T>::Uninitialized(unknown.size() * small_stride);
  Compute<T>(unknown_rows, unknown_rows, LinesOf(small.data(), unknown.size(), small_stride),
             workers);
  for (std::size_t u = 0; u < unknown.size(); ++u) {
    T* const line = out + unknown[u] * stride;
    for (std::size_t j = 0, v = 0; j < rows.size(); ++j) {
      line[j] = known[j] ? out[j * stride + unknown[u]] : small[u * small_stride + v++];
    }
  }
}

template <class T>
Aligned<double> KernelMatrix::Evaluate(const KernelExpansion& terms, RowList targets,
                                       Workers& workers) {
  if (!cache_) return EvaluateUncached<T>(terms, targets, workers);
  auto values = Aligned<double>::Uninitialized(targets.size());
  ForEachRun(targets, class_index_, [&](IndexRange run, std::uint32_t column_class) {
    const Aligned<double> all = EvaluateForClass<T>(terms, column_class, workers);
    for (std::size_t i = run.begin; i < run.end; ++i) {
      values[i] = all[class_index_.position_of[targets[i]]];
    }
  });
  return values;
}

template <class T>
Aligned<double> KernelMatrix::EvaluateForClass(const KernelExpansion& terms,
                                               std::uint32_t column_class, Workers& workers) {
  constexpr std::size_t kColumnsInJob = 1024;
  const std::vector<T> coefficients(terms.coefficients.begin(), terms.coefficients.end());
  Aligned<double> sums(RoundUp(class_index_.members[column_class].size(), kTileWidth));
  // Segments in use cannot be freed, so only a small part of the cache is held at a time.
  const double fit = cache_bytes_ / 16 / Times(sums.size(), sizeof(T));
  const std::size_t batch =
      RoundUp(static_cast<std::size_t>(std::clamp(fit, 1.0, 1e6)), KernelTile<T>::kChunk);
  for (std::size_t first = 0; first < terms.size(); first += batch) {
    const RowList rows = RowList(terms.rows).subspan(first, std::min(batch, terms.size() - first));
    const std::vector<KernelCache::Segment> segments = Fetch<T>(rows, column_class, workers);
    const auto lines =
        Mapped(segments, [](const auto& own) { return static_cast<const T*>(own.get()); });
    const std::size_t jobs = RoundUp(sums.size(), kColumnsInJob) / kColumnsInJob;
    workers.ForEach(
        jobs, Times(rows.size(), sums.size()) / 4, [&](std::size_t job, Workers::Workspace&) {
          const IndexRange tiles = IndexRange::Even(sums.size() / kTileWidth, job, jobs);
          const std::size_t column = tiles.begin * kTileWidth;
          Gram<T>::Accumulate(lines, &coefficients[first], column,
                              {&sums[column], tiles.size() * kTileWidth});
        });
  }
  return sums;
}

template <class T>
Aligned<double> KernelMatrix::EvaluateUncached(const KernelExpansion& terms, RowList targets,
                                               Workers& workers) {
  Aligned<double> sums(RoundUp(targets.size(), kTileWidth));
  if (terms.size() == 0) return sums;
  const PackedRows<T>& packed = Packed<T>(workers);
  const std::vector<T> coefficients(terms.coefficients.begin(), terms.coefficients.end());
  // Every tile reads all the terms' rows, so sparse rows are first copied together for locality.
  std::optional<PackedRows<T>> compacted;
  std::vector<std::uint32_t> term_rows = terms.rows;
  if (!row_format_.dense && targets.size() > 16 * kTileWidth) {
    compacted.emplace(vectors_.Only(terms.rows), row_format_, IndexRange{0, terms.size()});
    std::iota(term_rows.begin(), term_rows.end(), 0);
  }
  const double cycles = Times(terms.size() + 16, targets.size()) * row_format_.cycles;
  workers.ForEachTile(targets.size(), cycles, [&](IndexRange lanes, Workers::Workspace& workspace) {
    KernelTile<T>& tile = workspace.tile<T>();
    tile.Load(kernel_, packed, targets.subspan(lanes.begin, lanes.size()));
    for (std::size_t first = 0; first < terms.size(); first += tile.kChunk) {
      const RowList rows =
          RowList(term_rows).subspan(first, std::min(tile.kChunk, terms.size() - first));
      Gram<T>::Accumulate(tile.Lines(compacted ? *compacted : packed, rows), &coefficients[first],
                          0, {&sums[lanes.begin], kTileWidth});
    }
  });
  return sums;
}

template void KernelMatrix::Block(RowList, float*, std::size_t, Workers&);
template void KernelMatrix::Block(RowList, double*, std::size_t, Workers&);
template Aligned<double> KernelMatrix::Evaluate<float>(const KernelExpansion&, RowList, Workers&);
template Aligned<double> KernelMatrix::Evaluate<double>(const KernelExpansion&, RowList, Workers&);
template Aligned<double> KernelMatrix::EvaluateUncached<float>(const KernelExpansion&, RowList,
                                                               Workers&);
template Aligned<double> KernelMatrix::EvaluateUncached<double>(const KernelExpansion&, RowList,
                                                                Workers&);

}  // namespace lamella::svm
