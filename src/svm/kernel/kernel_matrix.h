#pragma once

// A KernelMatrix supplies kernel values between training rows, in float or in double, without ever
// storing the whole matrix. It plays the part of LIBSVM's Q matrix.

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "base/aligned.h"
#include "svm/kernel/kernel_cache.h"
#include "svm/kernel/packed_rows.h"
#include "svm/kernel/workers.h"

namespace lamella::svm {

// A cheap kernel is faster to recompute than to fetch from memory, so only a costly one gets a
// cache. No result depends on the cache's contents or on the threads, and several solvers may use
// one matrix at once.
class KernelMatrix {
 public:
  // Throws Error if the rows' squared norms overflow a double.
  KernelMatrix(RowSource vectors, Kernel kernel, ClassIndex class_index, double cache_bytes,
               Workers& workers);

  [[nodiscard]] const RoundingError& rounding() const { return rounding_; }

  [[nodiscard]] bool cached() const { return cache_.has_value(); }

  // Writes out[i * stride + j] = K(rows[i], rows[j]). `stride` must be at least rows.size(),
  // rounded up to a multiple of 64.
  template <class T>
  void Block(RowList rows, T* out, std::size_t stride, Workers& workers);

  // Returns the value of `terms` at each target row. It is fastest if the rows are grouped by
  // class.
  template <class T>
  Aligned<double> Evaluate(const KernelExpansion& terms, RowList targets, Workers& workers);

  // Returns the same without using the cache, at a cost proportional to the number of targets.
  template <class T>
  Aligned<double> EvaluateUncached(const KernelExpansion& terms, RowList targets, Workers& workers);

  // Drops the cached values between classes a and b, which will not be needed again.
  void Evict(std::uint32_t a, std::uint32_t b) {
    if (cache_) cache_->Evict(a, b);
  }

 private:
  // Returns the training rows as T, packing them on first use.
  template <class T>
  const PackedRows<T>& Packed(Workers& workers);

  // Both write out[i][j] = K(rows[i], columns[j]). Each out[i] has space for a multiple of 64
  // values.
  template <class T>
  void Compute(RowList rows, RowList columns, std::span<T* const> out, Workers& workers);
  template <class T>
  void ComputeTransposed(RowList rows, RowList columns, std::span<T* const> out, Workers& workers);

  // Does the same, with all the rows of one class as the columns.
  template <class T>
  void ComputeForClass(RowList rows, std::uint32_t column_class, std::span<T* const> out,
                       Workers& workers);

  // Returns the tiles of a class's dense rows, loading them on first use.
  template <class T>
  const std::vector<KernelTile<T>>& TilesOf(std::uint32_t column_class, Workers& workers);

  // Returns each row's kernel values with a class, computing and caching any that are missing.
  template <class T>
  std::vector<KernelCache::Segment> Fetch(RowList rows, std::uint32_t column_class,
                                          Workers& workers);

  template <class T>
  void BlockFromCache(RowList rows, T* out, std::size_t stride, Workers& workers);

  // Returns the value of `terms` at each row of a class, using the cache.
  template <class T>
  Aligned<double> EvaluateForClass(const KernelExpansion& terms, std::uint32_t column_class,
                                   Workers& workers);

  RowSource vectors_;
  Kernel kernel_;
  ClassIndex class_index_;
  RowFormat row_format_;
  RoundingError rounding_;
  double cache_bytes_;
  std::optional<KernelCache> cache_;
  std::mutex packed_mutex_;
  std::tuple<std::optional<PackedRows<float>>, std::optional<PackedRows<double>>> packed_;
  std::mutex tiles_mutex_;
  template <class T>
  using TilesByClass = std::map<std::uint32_t, std::vector<KernelTile<T>>>;
  std::tuple<TilesByClass<float>, TilesByClass<double>> tiles_;
};

// Throws the Error that reports kernel values which are not finite.
[[noreturn]] void FailOverflow();

}  // namespace lamella::svm
