#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "base/aligned.h"
#include "svm/kernel/points.h"
#include "svm/kernel/row_cache.h"
#include "svm/kernel/workers.h"

namespace lamella::svm {

// The kernel values between training rows, in float or in double. A cheap kernel is quicker to
// compute again than to fetch from memory, so only a costly one has a cache. No result depends on
// what the cache holds or on the threads, and several crews may use the matrix at once.
class KernelMatrix {
 public:
  // Throws Error if the rows are too large for any kernel.
  KernelMatrix(Vectors vectors, Kernel kernel, Grouping grouping, double cache_bytes, Crew& crew);

  [[nodiscard]] const Rounding& rounding() const { return rounding_; }

  [[nodiscard]] bool cached() const { return cache_.has_value(); }

  // out[i * stride + j] = K(rows[i], rows[j]). Each row has room for a multiple of 64 values.
  template <class T>
  void Block(RowList rows, T* out, std::size_t stride, Crew& crew);

  // The value of `terms` at each target. It is quickest if rows of a class are together.
  template <class T>
  Aligned<double> Evaluate(const Terms& terms, RowList targets, Crew& crew);

  // The same, at a cost that follows the number of targets, since it leaves the cache alone.
  template <class T>
  Aligned<double> EvaluateAfresh(const Terms& terms, RowList targets, Crew& crew);

  // Says that the values between two classes will not be wanted again.
  void Forget(std::uint32_t a, std::uint32_t b) {
    if (cache_) cache_->Forget(a, b);
  }

 private:
  template <class T>
  const Points<T>& PointsIn(Crew& crew);

  // out[i][j] = K(rows[i], columns[j]). Each line has room for a multiple of 64 values.
  template <class T>
  void Compute(RowList rows, RowList columns, std::span<T* const> out, Crew& crew);
  template <class T>
  void ComputeAcross(RowList rows, RowList columns, std::span<T* const> out, Crew& crew);

  // The same with all the rows of a class for columns.
  template <class T>
  void ComputeAlong(RowList rows, std::uint32_t along, std::span<T* const> out, Crew& crew);

  // The dense rows of a class, loaded once and for all.
  template <class T>
  const std::vector<Strip<T>>& StripsOf(std::uint32_t along, Crew& crew);

  // The values of each row along a class, from the cache or else into it.
  template <class T>
  std::vector<RowCache::Stretch> Fetch(RowList rows, std::uint32_t along, Crew& crew);

  template <class T>
  void BlockFromCache(RowList rows, T* out, std::size_t stride, Crew& crew);

  // The value of `terms` at each row of a class.
  template <class T>
  Aligned<double> EvaluateAlong(const Terms& terms, std::uint32_t along, Crew& crew);

  Vectors vectors_;
  Kernel kernel_;
  Grouping grouping_;
  Layout layout_;
  Rounding rounding_;
  double cache_bytes_;
  std::optional<RowCache> cache_;
  std::mutex making_points_;
  std::tuple<std::optional<Points<float>>, std::optional<Points<double>>> points_;
  std::mutex making_strips_;
  template <class T>
  using StripsByClass = std::map<std::uint32_t, std::vector<Strip<T>>>;
  std::tuple<StripsByClass<float>, StripsByClass<double>> strips_;
};

// Throws the Error for values that are not finite.
[[noreturn]] void FailOverflow();

}  // namespace lamella::svm
