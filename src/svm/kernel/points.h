#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "kernels/svm/gram.h"
#include "svm/kernel/layout.h"

namespace lamella::svm {

class Crew;

// Rows in the form that the vector code reads: float or double, dense or sparse.
template <class T>
class Points {
 public:
  // All the rows, with the work shared out.
  Points(const Vectors& vectors, const Layout& layout, Crew& crew);
  // Some of them, numbered from 0.
  Points(const Vectors& vectors, const Layout& layout, IndexRange rows);

  [[nodiscard]] bool is_dense() const { return starts_.empty(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] kernels::DenseRows<T> dense() const { return {matrix_.data(), width_, stride_}; }
  [[nodiscard]] kernels::SparseRows<T> sparse() const {
    return {starts_.data(), indices_.data(), values_.data()};
  }
  [[nodiscard]] std::span<const T> DenseRow(std::size_t row) const {
    return {&matrix_[row * stride_], width_};
  }

  // |x - z|^2 from the differences, with z among other points of the same layout.
  [[nodiscard]] T SquaredDistance(std::size_t x, const Points& other, std::size_t z) const;

  // |x|^2 of each row.
  [[nodiscard]] std::span<const T> squares() const { return squares_; }
  [[nodiscard]] double LargestSquare() const;

 private:
  Points(std::size_t rows, std::size_t width, bool dense);

  // Rows of `vectors` become those from `to` on. Sparse rows must come in order.
  void Fill(const Vectors& vectors, const Layout& layout, IndexRange rows, std::size_t to);

  std::size_t width_;
  std::size_t stride_;
  Aligned<T> matrix_;
  std::vector<std::size_t> starts_;
  std::vector<std::uint32_t> indices_;
  std::vector<T> values_;
  std::vector<T> squares_;
};

}  // namespace lamella::svm
