#include "svm/kernel/layout.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace lamella::svm {
namespace {

// Calls visit(entries) for some rows, evenly spread, and returns how many.
template <class Visit>
double ForSample(const Vectors& vectors, std::size_t most, const Visit& visit) {
  const std::size_t count = std::min(vectors.rows, most);
  EntryBuffer buffer;
  for (std::size_t i = 0; i < count; ++i) visit(vectors.get(i * vectors.rows / count, buffer));
  return static_cast<double>(std::max<std::size_t>(count, 1));
}

// Of a few rows. With means, one wild value would move all the others far out.
std::vector<double> Medians(const Vectors& vectors) {
  const std::size_t count = std::clamp<std::size_t>(vectors.rows, 1, 31);
  std::vector<double> columns(vectors.width * count);
  std::size_t next = 0;
  ForSample(vectors, count, [&](Entries row) {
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

Layout Layout::For(const Vectors& vectors, const Kernel& kernel) {
  const auto width = static_cast<double>(vectors.width);
  if (!IsOfDotProducts(kernel.kind)) return {.terms = width, .cycles = 20};

  Layout layout;
  const double sampled = ForSample(vectors, 256, [&](Entries row) {
    layout.terms += static_cast<double>(
        std::ranges::count_if(row.values, [](double value) { return value != 0; }));
  });
  layout.terms /= sampled;
  // A dense product makes 32 multiplications in a cycle. A sparse one, which loads an operand for
  // each, makes about half as many.
  layout.dense = 5 * layout.terms >= 2 * width;
  layout.cycles = 0.3 + (layout.dense ? width / 32 : layout.terms / 16);
  if (!layout.dense || kernel.kind != KernelKind::kRbf) return layout;

  layout.centre = Medians(vectors);
  return layout;
}

Rounding Rounding::For(const Layout& layout, const Kernel& kernel, double square) {
  if (!IsOfDotProducts(kernel.kind)) return {};           // its values are exact by definition
  const double growth = 1 + std::sqrt(layout.terms) / 8;  // of the error along a dot product
  double largest = 1;                                     // kernel value
  double error = 0;                                       // in units of the last place of 1
  if (kernel.kind == KernelKind::kLinear) {
    largest = square;
    error = growth * largest;
  } else if (kernel.kind == KernelKind::kPolynomial) {
    const auto degree = static_cast<double>(kernel.degree);
    largest = std::pow(kernel.gamma * square + std::abs(kernel.coef0), degree);
    error = growth * degree * largest;
  } else {
    const double reach = kernel.gamma * square;
    error = 2 + 2 * growth * (kernel.kind == KernelKind::kRbf ? std::min(reach, kFarOut) : reach);
  }
  const auto moderate = [](double size) { return size > 1e-12 && size < 1e12; };
  Rounding rounding{.in_float = error * FLT_EPSILON / 2, .in_double = error * DBL_EPSILON / 2};
  rounding.allows_float =
      moderate(largest) && moderate(square) && rounding.in_float < 1e-4 * largest;
  return rounding;
}

}  // namespace lamella::svm
