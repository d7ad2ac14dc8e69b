#include "svm/kernel/strip.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

namespace lamella::svm {

using kernels::Gram;
using kernels::kStrip;

namespace {

template <class T>
void MakeRoom(Aligned<T>& array, std::size_t size) {
  if (array.size() < size) array = Aligned<T>::Uninitialized(size + size / 4);
}

}  // namespace

template <class T>
void Strip<T>::Load(const Kernel& kernel, const Points<T>& points, RowList rows) {
  kernel_ = &kernel;
  points_ = &points;
  rows_ = rows;
  for (std::size_t lane = 0; lane < kStrip; ++lane) {
    squares_[lane] = points.squares()[rows[std::min(lane, rows.size() - 1)]];
  }
  if (!IsOfDotProducts(kernel.kind)) return;
  if (points.is_dense()) {
    MakeRoom(values_, points.dense().stride * kStrip);
    Gram<T>::Gather(points.dense(), rows, values_.data());
  } else {
    LoadSparse(points, rows);
  }
}

// Gives a line to each input that the rows use, or if the inputs are few, to all of them.
template <class T>
void Strip<T>::NumberInputs(const Points<T>& points, RowList rows) {
  constexpr std::size_t kFewInputs = 160;
  if (points.width() <= kFewInputs) {
    if (inputs_.size() == points.width()) return;
    inputs_.resize(points.width());
    line_of_.resize(points.width());
    std::iota(inputs_.begin(), inputs_.end(), 0);
    std::iota(line_of_.begin(), line_of_.end(), 1);
    return;
  }
  for (const std::uint32_t input : inputs_) line_of_[input] = 0;
  line_of_.resize(points.width());

  // Without a branch, since nothing predicts which inputs are new.
  const kernels::SparseRows<T> z = points.sparse();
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
void Strip<T>::LoadSparse(const Points<T>& points, RowList rows) {
  NumberInputs(points, rows);
  const kernels::SparseRows<T> z = points.sparse();
  const std::size_t used = inputs_.size();
  MakeRoom(values_, (used + 1) * kStrip);
  std::fill_n(values_.data(), (used + 1) * kStrip, 0);
  for (std::size_t lane = 0; lane < rows.size(); ++lane) {
    for (std::size_t i = z.starts[rows[lane]]; i < z.starts[rows[lane] + 1]; ++i) {
      values_[line_of_[z.indices[i]] * kStrip + lane] = z.values[i];
    }
  }
}

template <class T>
std::span<const T* const> Strip<T>::Lines(const Points<T>& x, RowList rows) {
  if (scratch_.size() == 0) {
    scratch_ = Aligned<T>::Uninitialized(kChunk * kStrip);
    for (std::size_t i = 0; i < kChunk; ++i) lines_[i] = &scratch_[i * kStrip];
  }
  const auto lines = std::span(lines_).first(rows.size());
  Compute(x, rows, lines);
  return lines;
}

template <class T>
void Strip<T>::Compute(const Points<T>& x, RowList rows, std::span<T* const> lines) const {
  const Kernel& kernel = *kernel_;
  if (!IsOfDotProducts(kernel.kind)) return CallFunction(x, rows, lines);
  if (x.is_dense()) {
    Gram<T>::Dots(x.dense(), rows, values_.data(), lines);
  } else {
    Gram<T>::Dots(x.sparse(), rows, {values_.data(), line_of_.data()}, lines);
  }
  const auto gamma = static_cast<T>(kernel.gamma);
  const auto coef0 = static_cast<T>(kernel.coef0);
  if (kernel.kind == KernelKind::kRbf) {
    Gram<T>::Rbf(gamma, x.squares().data(), rows, squares_.data(), lines);
    if constexpr (std::is_same_v<T, double>) MendFarOut(x, rows, lines);
  } else if (kernel.kind == KernelKind::kPolynomial) {
    Gram<T>::Polynomial(gamma, coef0, static_cast<unsigned>(kernel.degree), lines);
  } else if (kernel.kind == KernelKind::kSigmoid) {
    Gram<T>::Sigmoid(gamma, coef0, lines);
  }
}

template <class T>
void Strip<T>::MendFarOut(const Points<T>& x, RowList rows, std::span<T* const> lines) const {
  const double gamma = kernel_->gamma;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (gamma * x.squares()[rows[i]] <= kFarOut) continue;
    for (std::size_t lane = 0; lane < rows_.size(); ++lane) {
      if (gamma * squares_[lane] <= kFarOut) continue;
      lines[i][lane] = static_cast<T>(
          std::exp(-std::min(gamma * x.SquaredDistance(rows[i], *points_, rows_[lane]), 56.0)));
    }
  }
}

// Rounding::For never allows float for these kernels.
template <class T>
void Strip<T>::CallFunction(const Points<T>& x, RowList rows, std::span<T* const> lines) const {
  if constexpr (std::is_same_v<T, double>) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::span<const double> row = x.DenseRow(rows[i]);
      const auto value = [&](std::uint32_t lane_row) {
        const std::span<const double> z = points_->DenseRow(lane_row);
        return kernel_->kind == KernelKind::kCustom ? kernel_->custom(row, z)
                                                    : z[static_cast<std::size_t>(row[0])];
      };
      std::fill(std::transform(rows_.begin(), rows_.end(), lines[i], value), lines[i] + kStrip, 0);
    }
  }
}

template class Strip<float>;
template class Strip<double>;

}  // namespace lamella::svm
