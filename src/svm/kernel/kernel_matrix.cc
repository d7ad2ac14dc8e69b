#include "svm/kernel/kernel_matrix.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "base/fail.h"

namespace lamella::svm {

using kernels::Gram;
using kernels::kStrip;

namespace {

// The cache pays if a value costs this many cycles, and if it can hold this many rows of a class.
constexpr double kCostlyCycles = 2.5;
constexpr double kFewestRowsCached = 1024;

// Calls visit(run, class) for each run of rows that are of one class.
template <class Visit>
void ForEachRun(RowList rows, const Grouping& grouping, const Visit& visit) {
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const std::uint32_t own = grouping.class_of[rows[begin]];
    while (end < rows.size() && grouping.class_of[rows[end]] == own) ++end;
    visit(IndexRange{begin, end}, own);
  }
}

template <class T>
std::vector<T*> LinesOf(T* matrix, std::size_t rows, std::size_t stride) {
  std::vector<T*> lines(rows);
  for (std::size_t row = 0; row < rows; ++row) lines[row] = matrix + row * stride;
  return lines;
}

double Product(std::size_t a, std::size_t b) {
  return static_cast<double>(a) * static_cast<double>(b);
}

}  // namespace

void FailOverflow() {
  Fail("the kernel's values overflow; scale the inputs, or lower its gamma or its degree");
}

KernelMatrix::KernelMatrix(Vectors vectors, Kernel kernel, Grouping grouping, double cache_bytes,
                           Crew& crew)
    : vectors_(std::move(vectors)),
      kernel_(std::move(kernel)),
      grouping_(std::move(grouping)),
      layout_(Layout::For(vectors_, kernel_)),
      cache_bytes_(cache_bytes) {
  if (IsOfDotProducts(kernel_.kind)) {
    rounding_ = Rounding::For(layout_, kernel_, PointsIn<float>(crew).LargestSquare());
    if (!rounding_.allows_float) {
      std::get<0>(points_).reset();
      const double square = PointsIn<double>(crew).LargestSquare();
      if (!std::isfinite(4 * square)) FailOverflow();
      rounding_.in_double = Rounding::For(layout_, kernel_, square).in_double;
    }
  }
  double longest = 0;
  for (const auto& rows : grouping_.members) {
    longest = std::max(longest, static_cast<double>(rows.size()));
  }
  const double needed = std::min(kFewestRowsCached, longest) * longest * sizeof(float);
  if (layout_.cycles >= kCostlyCycles && cache_bytes >= needed) {
    cache_.emplace(grouping_, cache_bytes);
  }
}

template <class T>
const Points<T>& KernelMatrix::PointsIn(Crew& crew) {
  const std::lock_guard lock(making_points_);
  auto& points = std::get<std::optional<Points<T>>>(points_);
  if (!points) points.emplace(vectors_, layout_, crew);
  return *points;
}

template <class T>
void KernelMatrix::Compute(RowList rows, RowList columns, std::span<T* const> out, Crew& crew) {
  const Points<T>& points = PointsIn<T>(crew);
  if (!layout_.dense && 8 * rows.size() <= columns.size()) {
    return ComputeAcross(rows, columns, out, crew);
  }
  const double cycles = Product(rows.size() + 8, columns.size()) * layout_.cycles;
  crew.ForEachStrip(columns.size(), cycles, [&](IndexRange lanes, Crew::Bench& bench) {
    Strip<T>& strip = bench.strip<T>();
    strip.Load(kernel_, points, columns.subspan(lanes.begin, lanes.size()));
    strip.Write(points, rows, [&](std::size_t i) { return out[i] + lanes.begin; });
  });
}

// A sparse strip is as costly to load as a hundred rows are to pass by it, so here the few rows
// make the strips, and the values are turned round on their way out.
template <class T>
void KernelMatrix::ComputeAcross(RowList rows, RowList columns, std::span<T* const> out,
                                 Crew& crew) {
  constexpr std::size_t kColumnsInJob = 2048;
  const Points<T>& points = PointsIn<T>(crew);
  const std::size_t strips = RoundUp(rows.size(), kStrip) / kStrip;
  const std::size_t parts = RoundUp(columns.size(), kColumnsInJob) / kColumnsInJob;
  crew.ForEach(strips * parts, Product(strips * kStrip, columns.size()) * layout_.cycles,
               [&](std::size_t job, Crew::Bench& bench) {
                 const std::size_t row = job / parts * kStrip;
                 const std::size_t lanes = std::min(kStrip, rows.size() - row);
                 Strip<T>& strip = bench.strip<T>();
                 strip.Load(kernel_, points, rows.subspan(row, lanes));
                 const IndexRange part = IndexRange::Even(columns.size(), job % parts, parts);
                 for (std::size_t first = part.begin; first < part.end; first += Strip<T>::kChunk) {
                   const auto lines = strip.Lines(
                       points,
                       columns.subspan(first, std::min(Strip<T>::kChunk, part.end - first)));
                   for (std::size_t lane = 0; lane < lanes; ++lane) {
                     T* const to = out[row + lane] + first;
                     for (std::size_t i = 0; i < lines.size(); ++i) to[i] = lines[i][lane];
                   }
                 }
               });
  for (T* const line : out) {
    std::fill(line + columns.size(), line + RoundUp(columns.size(), kStrip), 0);
  }
}

// A round misses only a few rows, for which loading the strips would be half the work. So they are
// kept, unless the class is so small that they would be mostly empty lanes.
template <class T>
void KernelMatrix::ComputeAlong(RowList rows, std::uint32_t along, std::span<T* const> out,
                                Crew& crew) {
  const RowList columns = grouping_.members[along];
  if (!layout_.dense || columns.size() < 4 * kStrip) return Compute(rows, columns, out, crew);
  const Points<T>& points = PointsIn<T>(crew);
  const std::vector<Strip<T>>& strips = StripsOf<T>(along, crew);
  const double cycles = Product(rows.size() + 4, columns.size()) * layout_.cycles;
  crew.ForEachStrip(columns.size(), cycles, [&](IndexRange lanes, Crew::Bench&) {
    strips[lanes.begin / kStrip].Write(points, rows,
                                       [&](std::size_t i) { return out[i] + lanes.begin; });
  });
}

template <class T>
const std::vector<Strip<T>>& KernelMatrix::StripsOf(std::uint32_t along, Crew& crew) {
  const Points<T>& points = PointsIn<T>(crew);
  const std::lock_guard lock(making_strips_);
  std::vector<Strip<T>>& kept = std::get<StripsByClass<T>>(strips_)[along];
  if (!kept.empty()) return kept;
  const RowList rows = grouping_.members[along];
  std::vector<Strip<T>> strips(RoundUp(rows.size(), kStrip) / kStrip);
  crew.ForEachStrip(
      rows.size(), Product(8, rows.size()) * layout_.cycles, [&](IndexRange lanes, Crew::Bench&) {
        strips[lanes.begin / kStrip].Load(kernel_, points, rows.subspan(lanes.begin, lanes.size()));
      });
  return kept = std::move(strips);
}

template <class T>
std::vector<RowCache::Stretch> KernelMatrix::Fetch(RowList rows, std::uint32_t along, Crew& crew) {
  const RowCache::Kind kind{along, sizeof(T)};
  const std::size_t stride = RoundUp(grouping_.members[along].size(), kStrip);
  std::vector<RowCache::Stretch> stretches = cache_->Find(kind, rows);
  std::vector<std::uint32_t> missing;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!stretches[i]) missing.push_back(rows[i]);
  }
  if (missing.empty()) return stretches;

  // The rows of each class share a block of memory, which the cache keeps or frees whole.
  std::vector<RowCache::Stretch> made;
  std::vector<T*> lines;
  ForEachRun(missing, grouping_, [&](IndexRange run, std::uint32_t /*own*/) {
    const auto block = std::make_shared<Aligned<T>>(Aligned<T>::Uninitialized(run.size() * stride));
    for (T* const line : LinesOf(block->data(), run.size(), stride)) {
      made.emplace_back(block, lines.emplace_back(line));
    }
  });
  ComputeAlong<T>(missing, along, lines, crew);
  ForEachRun(missing, grouping_, [&](IndexRange run, std::uint32_t /*own*/) {
    cache_->Keep(kind, RowList(missing).subspan(run.begin, run.size()),
                 std::span(made).subspan(run.begin, run.size()),
                 AllocatedBytes(run.size() * stride * sizeof(T)));
  });
  for (std::size_t i = 0, next = 0; i < rows.size(); ++i) {
    if (!stretches[i]) stretches[i] = std::move(made[next++]);
  }
  return stretches;
}

template <class T>
void KernelMatrix::Block(RowList rows, T* out, std::size_t stride, Crew& crew) {
  if (cache_) return BlockFromCache(rows, out, stride, crew);
  Compute<T>(rows, rows, LinesOf(out, rows.size(), stride), crew);
}

// Most rows that are new to the cache will never move, so they get only their values with one
// another. The rest of the block follows from the known rows, by symmetry.
template <class T>
void KernelMatrix::BlockFromCache(RowList rows, T* out, std::size_t stride, Crew& crew) {
  std::vector<bool> known(rows.size(), true);
  ForEachRun(rows, grouping_, [&](IndexRange run, std::uint32_t along) {
    const bool most_of_class = 2 * run.size() > grouping_.members[along].size();
    const auto stretches =
        most_of_class ? Fetch<T>(rows, along, crew) : cache_->Find({along, sizeof(T)}, rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto* values = static_cast<const T*>(stretches[i].get());
      if (values == nullptr) known[i] = false;
      if (!known[i]) continue;
      for (std::size_t j = run.begin; j < run.end; ++j) {
        out[i * stride + j] = values[grouping_.place_of[rows[j]]];
      }
    }
  });

  std::vector<std::size_t> unknown;
  std::vector<std::uint32_t> unknown_rows;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (known[i]) continue;
    unknown.push_back(i);
    unknown_rows.push_back(rows[i]);
  }
  const std::size_t small_stride = RoundUp(unknown.size(), kStrip);
  auto small = Aligned<T>::Uninitialized(unknown.size() * small_stride);
  Compute<T>(unknown_rows, unknown_rows, LinesOf(small.data(), unknown.size(), small_stride), crew);
  for (std::size_t u = 0; u < unknown.size(); ++u) {
    T* const line = out + unknown[u] * stride;
    for (std::size_t j = 0, v = 0; j < rows.size(); ++j) {
      line[j] = known[j] ? out[j * stride + unknown[u]] : small[u * small_stride + v++];
    }
  }
}

template <class T>
Aligned<double> KernelMatrix::Evaluate(const Terms& terms, RowList targets, Crew& crew) {
  if (!cache_) return EvaluateAfresh<T>(terms, targets, crew);
  auto values = Aligned<double>::Uninitialized(targets.size());
  ForEachRun(targets, grouping_, [&](IndexRange run, std::uint32_t along) {
    const Aligned<double> all = EvaluateAlong<T>(terms, along, crew);
    for (std::size_t i = run.begin; i < run.end; ++i) {
      values[i] = all[grouping_.place_of[targets[i]]];
    }
  });
  return values;
}

template <class T>
Aligned<double> KernelMatrix::EvaluateAlong(const Terms& terms, std::uint32_t along, Crew& crew) {
  constexpr std::size_t kColumnsInJob = 1024;
  const std::vector<T> factors(terms.factors.begin(), terms.factors.end());
  Aligned<double> sums(RoundUp(grouping_.members[along].size(), kStrip));
  // Stretches in use cannot be freed, so only a small part of the cache is used at a time.
  const double fit = cache_bytes_ / 16 / Product(sums.size(), sizeof(T));
  const std::size_t batch =
      RoundUp(static_cast<std::size_t>(std::clamp(fit, 1.0, 1e6)), Strip<T>::kChunk);
  for (std::size_t first = 0; first < terms.size(); first += batch) {
    const RowList rows = RowList(terms.rows).subspan(first, std::min(batch, terms.size() - first));
    const std::vector<RowCache::Stretch> stretches = Fetch<T>(rows, along, crew);
    std::vector<const T*> lines(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      lines[i] = static_cast<const T*>(stretches[i].get());
    }
    const std::size_t jobs = RoundUp(sums.size(), kColumnsInJob) / kColumnsInJob;
    crew.ForEach(jobs, Product(rows.size(), sums.size()) / 4, [&](std::size_t job, Crew::Bench&) {
      const IndexRange strips = IndexRange::Even(sums.size() / kStrip, job, jobs);
      const std::size_t column = strips.begin * kStrip;
      Gram<T>::Accumulate(lines, &factors[first], column, {&sums[column], strips.size() * kStrip});
    });
  }
  return sums;
}

template <class T>
Aligned<double> KernelMatrix::EvaluateAfresh(const Terms& terms, RowList targets, Crew& crew) {
  Aligned<double> sums(RoundUp(targets.size(), kStrip));
  if (terms.size() == 0) return sums;
  const Points<T>& points = PointsIn<T>(crew);
  const std::vector<T> factors(terms.factors.begin(), terms.factors.end());
  // Every strip reads all the terms' rows, so sparse ones are first brought together.
  std::optional<Points<T>> packed;
  std::vector<std::uint32_t> places = terms.rows;
  if (!layout_.dense && targets.size() > 16 * kStrip) {
    packed.emplace(vectors_.Only(terms.rows), layout_, IndexRange{0, terms.size()});
    std::iota(places.begin(), places.end(), 0);
  }
  const double cycles = Product(terms.size() + 16, targets.size()) * layout_.cycles;
  crew.ForEachStrip(targets.size(), cycles, [&](IndexRange lanes, Crew::Bench& bench) {
    Strip<T>& strip = bench.strip<T>();
    strip.Load(kernel_, points, targets.subspan(lanes.begin, lanes.size()));
    for (std::size_t first = 0; first < terms.size(); first += strip.kChunk) {
      const RowList rows =
          RowList(places).subspan(first, std::min(strip.kChunk, terms.size() - first));
      Gram<T>::Accumulate(strip.Lines(packed ? *packed : points, rows), &factors[first], 0,
                          {&sums[lanes.begin], kStrip});
    }
  });
  return sums;
}

template void KernelMatrix::Block(RowList, float*, std::size_t, Crew&);
template void KernelMatrix::Block(RowList, double*, std::size_t, Crew&);
template Aligned<double> KernelMatrix::Evaluate<float>(const Terms&, RowList, Crew&);
template Aligned<double> KernelMatrix::Evaluate<double>(const Terms&, RowList, Crew&);
template Aligned<double> KernelMatrix::EvaluateAfresh<float>(const Terms&, RowList, Crew&);
template Aligned<double> KernelMatrix::EvaluateAfresh<double>(const Terms&, RowList, Crew&);

}  // namespace lamella::svm
