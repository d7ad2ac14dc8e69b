#pragma once

// Matrix is a read-only view of a two-dimensional array of floats or doubles, such as a NumPy
// array. It lets a model train on or predict from a caller's memory without a copy.

#include <cstddef>
#include <variant>

namespace lamella {

// The caller's memory must outlive the view. NaN is a missing value.
class Matrix {
 public:
  using Values = std::variant<const double*, const float*>;

  // The steps are strides, counted in elements: the distance from a value to the one in the next
  // row, and to the one in the next column.
  Matrix(Values values, std::size_t rows, std::size_t columns, std::ptrdiff_t row_step,
         std::ptrdiff_t column_step)
      : values_(values),
        rows_(rows),
        columns_(columns),
        row_step_(row_step),
        column_step_(column_step) {}

  // Views a contiguous row-major array.
  Matrix(Values values, std::size_t rows, std::size_t columns)
      : Matrix(values, rows, columns, static_cast<std::ptrdiff_t>(columns), 1) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }

  double operator()(std::size_t row, std::size_t column) const {
    const std::ptrdiff_t at = static_cast<std::ptrdiff_t>(row) * row_step_ +
                              static_cast<std::ptrdiff_t>(column) * column_step_;
    return std::visit([at](const auto* values) -> double { return values[at]; }, values_);
  }

 private:
  Values values_;
  std::size_t rows_;
  std::size_t columns_;
  std::ptrdiff_t row_step_;
  std::ptrdiff_t column_step_;
};

}  // namespace lamella
