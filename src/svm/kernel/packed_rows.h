#pragma once

// PackedRows is a copy of some rows in the form that the SIMD kernels read: float or double, dense
// or sparse (CSR), centred if the RowFormat says so, and with each row's squared norm. A
// RowFormat decides how rows are stored, and a RoundingError estimates whether float precision is
// enough for the kernel's values.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "kernels/svm/gram.h"
#include "svm/kernel/kernel.h"
#include "svm/kernel/row_source.h"

namespace lamella::svm {

class Workers;

// The RBF kernel normally takes distances from |x|^2 + |z|^2 - 2 x . z, which loses precision far
// from the origin. If gamma |x|^2 exceeds this limit for both rows, it sums squared differences
// instead. If only one row exceeds it, either that row is near the limit or the kernel value is
// zero.
inline constexpr double kFarFromOrigin = 1e5;

// The format depends only on the data and the kind of kernel, and never on the machine.
struct RowFormat {
  static RowFormat For(const RowSource& vectors, const Kernel& kernel);

  bool dense = true;
  // If not empty, a point that is subtracted from every row. That leaves the RBF kernel unchanged,
  // and reduces its rounding error.
  std::vector<double> centre;
  double nonzeros = 0;  // the mean number of non-zero features in a row
  double cycles = 0;    // the approximate CPU cycles for one kernel value
};

// Conservative estimates of the absolute error of one kernel value.
struct RoundingError {
  // `square` is the largest |x|^2 among the rows, after centring.
  static RoundingError For(const RowFormat& row_format, const Kernel& kernel, double square);

  bool allows_float = false;
  double in_float = 0;
  double in_double = 0;
};

template <class T>
class PackedRows {
 public:
  // Packs all the rows, in parallel.
  PackedRows(const RowSource& vectors, const RowFormat& row_format, Workers& workers);
  // Packs a range of the rows, which are renumbered from 0.
  PackedRows(const RowSource& vectors, const RowFormat& row_format, IndexRange rows);

  [[nodiscard]] bool is_dense() const { return starts_.empty(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] kernels::DenseRows<T> dense() const { return {matrix_.data(), width_, stride_}; }
  [[nodiscard]] kernels::SparseRows<T> sparse() const {
    return {starts_.data(), indices_.data(), values_.data()};
  }
  [[nodiscard]] std::span<const T> DenseRow(std::size_t row) const {
    return {&matrix_[row * stride_], width_};
  }

  // Returns |x - z|^2 as a sum of squared differences. z is a row of `other`, which has the same
  // format.
  [[nodiscard]] T SquaredDistance(std::size_t x, const PackedRows& other, std::size_t z) const;

  // Returns |x|^2 for each row.
  [[nodiscard]] std::span<const T> squares() const { return squares_; }
  [[nodiscard]] double LargestSquare() const;

 private:
  PackedRows(std::size_t rows, std::size_t width, bool dense);

  // Packs `rows` of `vectors` as rows `to` onwards. Sparse rows must be filled in order.
  void Fill(const RowSource& vectors, const RowFormat& row_format, IndexRange rows, std::size_t to);

  std::size_t width_;
  std::size_t stride_;
  Aligned<T> matrix_;
  std::vector<std::size_t> starts_;
  std::vector<std::uint32_t> indices_;
  std::vector<T> values_;
  std::vector<T> squares_;
};

}  // namespace lamella::svm
