#include "svm/kernel/kernel_tile.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

namespace lamella::svm {

using kernels::Gram;
using kernels::kTileWidth;

namespace {

template <class T>
void Reserve(Aligned<T>& array, std::size_t size) {
  if (array.size() < size) array = Aligned<T>::Uninitialized(size + size / 4);
}

}  // namespace

template <class T>
void KernelTile<T>::Load(const Kernel& kernel, const PackedRows<T>& packed, RowList rows) {
  kernel_ = &kernel;
  packed_ = &packed;
  rows_ = rows;
  for (std::size_t lane = 0; lane < kTileWidth; ++lane) {
    squares_[lane] = packed.squares()[rows[std::min(lane, rows.size() - 1)]];
  }
  if (!UsesDotProducts(kernel.kind)) return;
  if (packed.is_dense()) {
    Reserve(values_, packed.dense().stride * kTileWidth);
    Gram<T>::Gather(packed.dense(), rows, values_.data());
  } else {
    LoadSparse(packed, rows);
  }
}

// Assigns a line of values_ to each feature that the rows use, or to all features if they are few.
template <class T>
void KernelTile<T>::NumberInputs(const PackedRows<T>& packed, RowList rows) {
  constexpr std::size_t kFewInputs = 160;
  if (packed.width() <= kFewInputs) {
    if (inputs_.size() == packed.width()) return;
    inputs_.resize(packed.width());
    line_of_.resize(packed.width());
    std::iota(inputs_.begin(), inputs_.end(), 0);
    std::iota(line_of_.begin(), line_of_.end(), 1);
    return;
  }
  for (const std::uint32_t input : inputs_) line_of_[input] = 0;
  line_of_.resize(packed.width());

  // The loop is branch-free, since whether a feature is new cannot be predicted.
  const kernels::SparseRows<T> z = packed.sparse();
  std::size_t entries = 0;
  for (const std::uint32_t row : rows) entries += z.starts[row + 1] - z.starts[row];
  inputs_.resize(entries);
  std::uint32_t used = 0;
  for (const std::uint32_t row : rows) {
    for (std::size_t i = z.starts[row]; i < z.starts[row + 1]; ++i) {
      std::uint32_t& line = line_of_[inputs_[used] = z.indices[i]];
      const std::uint32_t is_new = line == 0 ? 1 : 0;
      used += is_new;
      line += is_new * used;
    }
  }
  inputs_.resize(used);
}

template <class T>
void KernelTile<T>::LoadSparse(const PackedRows<T>& packed, RowList rows) {
  NumberInputs(packed, rows);
  const kernels::SparseRows<T> z = packed.sparse();
  const std::size_t used = inputs_.size();
  Reserve(values_, (used + 1) * kTileWidth);
  std::fill_n(values_.data(), (used + 1) * kTileWidth, 0);
  for (std::size_t lane = 0; lane < rows.size(); ++lane) {
    for (std::size_t i = z.starts[rows[lane]]; i < z.starts[rows[lane] + 1]; ++i) {
      values_[line_of_[z.indices[i]] * kTileWidth + lane] = z.values[i];
    }
  }
}

template <class T>
std::span<const T* const> KernelTile<T>::Lines(const PackedRows<T>& x, RowList rows) {
  if (scratch_.size() == 0) {
    scratch_ = Aligned<T>::Uninitialized(kChunk * kTileWidth);
    for (std::size_t i = 0; i < kChunk; ++i) lines_[i] = &scratch_[i * kTileWidth];
  }
  const auto lines = std::span(lines_).first(rows.size());
  Compute(x, rows, lines);
  return lines;
}

template <class T>
void KernelTile<T>::Compute(const PackedRows<T>& x, RowList rows, std::span<T* const> lines) const {
  const Kernel& kernel = *kernel_;
  if (!UsesDotProducts(kernel.kind)) return CallFunction(x, rows, lines);
  if (x.is_dense()) {
    Gram<T>::Dots(x.dense(), rows, values_.data(), lines);
  } else {
    Gram<T>::Dots(x.sparse(), rows, sparse(), lines);
  }
  const auto gamma = static_cast<T>(kernel.gamma);
  const auto coef0 = static_cast<T>(kernel.coef0);
  if (kernel.kind == KernelKind::kRbf) {
    Gram<T>::Rbf(gamma, x.squares().data(), rows, squares_.data(), lines);
    if constexpr (std::is_same_v<T, double>) RecomputeFarFromOrigin(x, rows, lines);
  } else if (kernel.kind == KernelKind::kPolynomial) {
    Gram<T>::Polynomial(gamma, coef0, static_cast<unsigned>(kernel.degree), lines);
  } else if (kernel.kind == KernelKind::kSigmoid) {
    Gram<T>::Sigmoid(gamma, coef0, lines);
  }
}

template <class T>
void KernelTile<T>::RecomputeFarFromOrigin(const PackedRows<T>& x, RowList rows,
                                           std::span<T* const> lines) const {
  const double gamma = kernel_->gamma;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (gamma * x.squares()[rows[i]] <= kFarFromOrigin) continue;
    for (std::size_t lane = 0; lane < rows_.size(); ++lane) {
      if (gamma * squares_[lane] <= kFarFromOrigin) continue;
      lines[i][lane] = static_cast<T>(
          std::exp(-std::min(gamma * x.SquaredDistance(rows[i], *packed_, rows_[lane]), 56.0)));
    }
  }
}

// Evaluates a custom or precomputed kernel. RoundingError::For never allows float for those.
template <class T>
void KernelTile<T>::CallFunction(const PackedRows<T>& x, RowList rows,
                                 std::span<T* const> lines) const {
  if constexpr (std::is_same_v<T, double>) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::span<const double> row = x.DenseRow(rows[i]);
      const auto value = [&](std::uint32_t lane_row) {
        const std::span<const double> z = packed_->DenseRow(lane_row);
        return kernel_->kind == KernelKind::kCustom ? kernel_->custom(row, z)
                                                    : z[static_cast<std::size_t>(row[0])];
      };
      std::fill(std::transform(rows_.begin(), rows_.end(), lines[i], value), lines[i] + kTileWidth,
                0);
    }
  }
}

template class KernelTile<float>;
template class KernelTile<double>;

}  // namespace lamella::svm
