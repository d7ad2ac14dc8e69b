#include "svm/kernel/packed_rows.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "svm/kernel/workers.h"

namespace lamella::svm {
namespace {

// Calls visit(row) for at most `most` evenly spaced rows, and returns their number, or 1 if none.
template <class Visit>
double ForSample(const RowSource& vectors, std::size_t most, const Visit& visit) {
  const std::size_t count = std::min(vectors.rows, most);
  RowBuffer buffer;
  for (std::size_t i = 0; i < count; ++i) visit(vectors.get(i * vectors.rows / count, buffer));
  return static_cast<double>(std::max<std::size_t>(count, 1));
}

// Returns each feature's median over a few rows. With means, one outlier would move all the other
// rows far from the origin.
std::vector<double> Medians(const RowSource& vectors) {
  const std::size_t count = std::clamp<std::size_t>(vectors.rows, 1, 31);
  std::vector<double> columns(vectors.width * count);
  std::size_t next = 0;
  ForSample(vectors, count, [&](SparseRow row) {
    for (std::size_t i = 0; i < row.indices.size(); ++i) {
      columns[row.indices[i] * count + next] = row.values[i];
    }
    ++next;
  });
  std::vector<double> medians(vectors.width);
  for (std::size_t input = 0; input < vectors.width; ++input) {
    double* const column = &columns[input * count];
    std::nth_element(column, column + count / 2, column + count);
    medians[input] = column[count / 2];
  }
  return medians;
}

}  // namespace

RowFormat RowFormat::For(const RowSource& vectors, const Kernel& kernel) {
  const auto width = static_cast<double>(vectors.width);
  if (!UsesDotProducts(kernel.kind)) return {.nonzeros = width, .cycles = 20};

  RowFormat row_format;
  const double sampled = ForSample(vectors, 256, [&](SparseRow row) {
    row_format.nonzeros += static_cast<double>(
        std::ranges::count_if(row.values, [](double value) { return value != 0; }));
  });
  row_format.nonzeros /= sampled;
  // A dense product makes 32 multiplications in a cycle. A sparse one, which loads an operand for
  // each, makes about half as many.
  row_format.dense = 5 * row_format.nonzeros >= 2 * width;
  row_format.cycles = 0.3 + (row_format.dense ? width / 32 : row_format.nonzeros / 16);
  if (row_format.dense && kernel.kind == KernelKind::kRbf) row_format.centre = Medians(vectors);
  return row_format;
}

RoundingError RoundingError::For(const RowFormat& row_format, const Kernel& kernel, double square) {
  if (!UsesDotProducts(kernel.kind)) return {};  // given values are exact by definition
  const double growth = 1 + std::sqrt(row_format.nonzeros) / 8;  // of the error along a dot product
  double largest = 1;                                            // the largest kernel value
  double error = 0;                                              // in units of the last place of 1
  if (kernel.kind == KernelKind::kLinear) {
    largest = square;
    error = growth * largest;
  } else if (kernel.kind == KernelKind::kPolynomial) {
    const auto degree = static_cast<double>(kernel.degree);
    largest = std::pow(kernel.gamma * square + std::abs(kernel.coef0), degree);
    error = growth * degree * largest;
  } else {
    const double reach = kernel.gamma * square;
    error = 2 + 2 * growth *
                    (kernel.kind == KernelKind::kRbf ? std::min(reach, kFarFromOrigin) : reach);
  }
  const auto moderate = [](double size) { return size > 1e-12 && size < 1e12; };
  RoundingError rounding{.in_float = error * FLT_EPSILON / 2, .in_double = error * DBL_EPSILON / 2};
  rounding.allows_float =
      moderate(largest) && moderate(square) && rounding.in_float < 1e-4 * largest;
  return rounding;
}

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
