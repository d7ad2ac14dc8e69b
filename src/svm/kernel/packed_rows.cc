#include "svm/kernel/packed_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "svm/kernel/workers.h"

namespace lamella::svm {

template <class T>
PackedRows<T>::PackedRows(std::size_t rows, std::size_t width, bool dense)
    : width_(width),
      stride_(RoundUp(std::max<std::size_t>(width, 1), kernels::kRowPadding)),
      matrix_(Aligned<T>::Uninitialized(dense ? rows * stride_ : 0)),
      starts_(dense ? 0 : 1),
      squares_(rows) {}

template <class T>
PackedRows<T>::PackedRows(const RowSource& vectors, const RowFormat& row_format, IndexRange rows)
    : PackedRows(rows.size(), vectors.width, row_format.dense) {
  Fill(vectors, row_format, rows, 0);
}

template <class T>
PackedRows<T>::PackedRows(const RowSource& vectors, const RowFormat& row_format, Workers& workers)
    : PackedRows(vectors.rows, vectors.width, row_format.dense) {
  const auto rows = static_cast<double>(vectors.rows);
  if (!row_format.dense) {
    const auto expected = static_cast<std::size_t>(1.2 * row_format.nonzeros * rows);
    indices_.reserve(expected);
    values_.reserve(expected);
  }
  const double cycles = row_format.dense ? 8 * rows * static_cast<double>(width_) : 0;
  workers.ForEachTile(vectors.rows, cycles, [&](IndexRange tile, Workers::Workspace&) {
    Fill(vectors, row_format, tile, tile.begin);
  });
}

template <class T>
void PackedRows<T>::Fill(const RowSource& vectors, const RowFormat& row_format, IndexRange rows,
                         std::size_t to) {
  const auto shifted = [&](std::size_t index, double value) {
    return static_cast<T>(row_format.centre.empty() ? value : value - row_format.centre[index]);
  };
  std::vector<T> zeros(row_format.dense ? stride_ : 0);
  for (std::size_t i = 0; i < row_format.centre.size(); ++i) zeros[i] = shifted(i, 0);

  RowBuffer buffer;
  for (std::size_t row = rows.begin; row < rows.end; ++row, ++to) {
    const SparseRow entries = vectors.get(row, buffer);
    if (row_format.dense) {
      T* const values = &matrix_[to * stride_];
      std::ranges::copy(zeros, values);
      for (std::size_t i = 0; i < entries.indices.size(); ++i) {
        values[entries.indices[i]] = shifted(entries.indices[i], entries.values[i]);
      }
      squares_[to] = kernels::Gram<T>::Square({values, width_});
    } else {
      indices_.insert(indices_.end(), entries.indices.begin(), entries.indices.end());
      values_.insert(values_.end(), entries.values.begin(), entries.values.end());
      squares_[to] = kernels::Gram<T>::Square(std::span(values_).subspan(starts_.back()));
      starts_.push_back(values_.size());
    }
  }
}

template <class T>
T PackedRows<T>::SquaredDistance(std::size_t x, const PackedRows& other, std::size_t z) const {
  T sum = 0;
  const auto add = [&sum](T difference) { sum += difference * difference; };
  if (is_dense()) {
    for (std::size_t k = 0; k < width_; ++k) add(DenseRow(x)[k] - other.DenseRow(z)[k]);
    return sum;
  }
  for (std::size_t i = starts_[x], j = other.starts_[z];
       i < starts_[x + 1] || j < other.starts_[z + 1];) {
    const std::size_t own = i < starts_[x + 1] ? indices_[i] : SIZE_MAX;
    const std::size_t theirs = j < other.starts_[z + 1] ? other.indices_[j] : SIZE_MAX;
    add((own <= theirs ? values_[i++] : 0) - (theirs <= own ? other.values_[j++] : 0));
  }
  return sum;
}

template <class T>
double PackedRows<T>::LargestSquare() const {
  return squares_.empty() ? 0 : std::ranges::max(squares_);
}

template class PackedRows<float>;
template class PackedRows<double>;

}  // namespace lamella::svm
