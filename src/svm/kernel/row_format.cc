#include "svm/kernel/row_format.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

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

}  // namespace lamella::svm
