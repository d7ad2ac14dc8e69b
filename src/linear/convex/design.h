#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "features/examples.h"
#include "kernels/linear.h"

namespace lamella::linear {

using kernels::Row;

// Calls visit(input, value) for the inputs of a row that are not zero.
template <class Visit>
void ForEachInput(const Row& x, const Visit& visit) {
  for (std::size_t i = 0; i < x.dense.size(); ++i) {
    if (x.dense[i] != 0) visit(i, x.dense[i]);
  }
  for (std::size_t i = 0; i < x.indices.size(); ++i) {
    visit(x.dense.size() + x.indices[i], x.values[i]);
  }
}

inline double SquaredLength(const Row& x) {
  double square = 0;
  ForEachInput(x, [&](std::size_t /*input*/, double value) { square += value * value; });
  return square;
}

// Asks for the start of a row that is wanted soon. The processor sees the rest coming. GCC drops a
// call of a function that only prefetches, so this one must be inlined.
[[gnu::always_inline]] inline void Prefetch(const Row& x) {
  for (const std::size_t at : {0, 15}) {
    if (at < x.dense.size()) __builtin_prefetch(&x.dense[at]);
    if (x.indices.empty()) continue;
    __builtin_prefetch(&x.indices[std::min(at, x.indices.size() - 1)]);
    __builtin_prefetch(&x.values[std::min(at, x.indices.size() - 1)]);
  }
}

// sums += x . weights, for weights of inputs x units.
template <class T>
void SumInputs(const Row& x, const T* weights, std::span<double> sums) {
  const std::size_t units = sums.size();
  if (units == 1) {  // in a register
    double sum = sums[0];
    ForEachInput(x, [&](std::size_t input, double value) { sum += value * weights[input]; });
    sums[0] = sum;
    return;
  }
  ForEachInput(x, [&](std::size_t input, double value) {
    for (std::size_t k = 0; k < units; ++k) sums[k] += value * weights[input * units + k];
  });
}

// Encoded rows as a linear unit sees them. It copies only what it has to spell out, so the inputs
// must outlive it.
class Design {
 public:
  // With `binary`, a value above zero becomes 1, and any other 0.
  Design(const Inputs& inputs, bool binary);
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;

  [[nodiscard]] std::size_t rows() const { return starts_.size() - 1; }
  [[nodiscard]] std::size_t width() const { return width_; }

  [[nodiscard]] std::size_t entries() const { return rows() * dense_width_ + starts_.back(); }

  Row operator[](std::size_t row) const {
    return {{dense_ + row * dense_width_, dense_width_},
            {indices_ + starts_[row], starts_[row + 1] - starts_[row]},
            values_ + starts_[row]};
  }

  // Asks for a row that is wanted soon, and for where to find one that is wanted after that.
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

  std::vector<float> own_dense_;
  std::vector<std::size_t> own_starts_;
  std::vector<std::uint32_t> own_indices_;
  std::vector<float> own_values_;
};

}  // namespace lamella::linear
