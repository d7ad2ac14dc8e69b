#pragma once

// A DesignMatrix presents encoded rows as the feature vectors of a linear model: numeric features
// are dense, and one-hot, missing-value and text features are sparse. The free functions here
// operate on one such Row.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "features/examples.h"
#include "kernels/linear.h"

namespace lamella::linear {

using kernels::Row;

// Calls visit(feature, value) for the dense features of a row that are not zero, and for all its
// sparse entries.
template <class Visit>
void ForEachInput(const Row& x, const Visit& visit) {
  for (std::size_t i = 0; i < x.dense.size(); ++i) {
    if (x.dense[i] != 0) visit(i, x.dense[i]);
  }
  for (std::size_t i = 0; i < x.indices.size(); ++i) {
    visit(x.dense.size() + x.indices[i], x.values[i]);
  }
}

inline double SquaredNorm(const Row& x) {
  double square = 0;
  ForEachInput(x, [&](std::size_t /*input*/, double value) { square += value * value; });
  return square;
}

// Prefetches the start of a row, after which the hardware prefetcher takes over. GCC drops a call
// to a function that only prefetches, so this one must be inlined.
[[gnu::always_inline]] inline void Prefetch(const Row& x) {
  for (const std::size_t at : {0, 15}) {
    if (at < x.dense.size()) __builtin_prefetch(&x.dense[at]);
    if (x.indices.empty()) continue;
    __builtin_prefetch(&x.indices[std::min(at, x.indices.size() - 1)]);
    __builtin_prefetch(&x.values[std::min(at, x.indices.size() - 1)]);
  }
}

// Computes scores += x . weights, where the weights are features x units.
template <class T>
void AddDot(const Row& x, const T* weights, std::span<double> scores) {
  const std::size_t units = scores.size();
  if (units == 1) {  // in a register
    double sum = scores[0];
    ForEachInput(x, [&](std::size_t input, double value) { sum += value * weights[input]; });
    scores[0] = sum;
    return;
  }
  ForEachInput(x, [&](std::size_t input, double value) {
    for (std::size_t k = 0; k < units; ++k) scores[k] += value * weights[input * units + k];
  });
}

// A DesignMatrix copies only the parts that need converting, so the Inputs must outlive it. A
// missing value becomes zero.
class DesignMatrix {
 public:
  // With `binary`, a positive value becomes 1 and any other 0, and all features are sparse.
  DesignMatrix(const Inputs& inputs, bool binary);
  DesignMatrix(const DesignMatrix&) = delete;
  DesignMatrix& operator=(const DesignMatrix&) = delete;

  [[nodiscard]] std::size_t rows() const { return starts_.size() - 1; }
  [[nodiscard]] std::size_t width() const { return width_; }

  // Returns the number of stored values in all the rows.
  [[nodiscard]] std::size_t entries() const { return rows() * dense_width_ + starts_.back(); }

  Row operator[](std::size_t row) const {
    return {{dense_ + row * dense_width_, dense_width_},
            {indices_ + starts_[row], starts_[row + 1] - starts_[row]},
            values_ + starts_[row]};
  }

  // Prefetches row `soon`, and the offset of row `later`, which is needed after it.
  [[gnu::always_inline]] void Prefetch(std::size_t soon, std::size_t later) const {
    __builtin_prefetch(&starts_[later]);
    linear::Prefetch((*this)[soon]);
  }

 private:
  std::size_t width_;
  std::size_t dense_width_;
  const float* dense_;
  std::span<const std::size_t> starts_;
  const std::uint32_t* indices_;
  const float* values_;

  // Storage for the parts that could not be borrowed.
  std::vector<float> own_dense_;
  std::vector<std::size_t> own_starts_;
  std::vector<std::uint32_t> own_indices_;
  std::vector<float> own_values_;
};

}  // namespace lamella::linear
