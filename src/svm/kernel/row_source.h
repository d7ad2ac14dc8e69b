#pragma once

// The SVM code reads its data through a RowSource, which yields each row as a sparse vector however
// it is stored. A KernelExpansion is a weighted sum of kernel functions centred on such rows.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

namespace lamella::svm {

// Indices of rows in a RowSource.
using RowList = std::span<const std::uint32_t>;

// A view of a row's non-zero features, by ascending index.
struct SparseRow {
  std::span<const std::uint32_t> indices;
  std::span<const double> values;
};

// Scratch space in which a RowSource builds a row that is stored in some other form.
class RowBuffer {
 public:
  void Clear() {
    indices_.clear();
    values_.clear();
  }
  void Add(std::size_t index, double value) {
    if (value == 0) return;
    indices_.push_back(static_cast<std::uint32_t>(index));
    values_.push_back(value);
  }
  [[nodiscard]] SparseRow entries() const { return {indices_, values_}; }

 private:
  std::vector<std::uint32_t> indices_;
  std::vector<double> values_;
};

// A view of rows that are stored elsewhere. Several threads may call `get` at once, each with its
// own buffer.
struct RowSource {
  std::size_t rows = 0;
  std::size_t width = 0;
  std::function<SparseRow(std::size_t row, RowBuffer&)> get;

  // Returns a view of the chosen rows. The list must outlive the view.
  [[nodiscard]] RowSource Only(RowList chosen) const {
    return {chosen.size(), width, [all = get, chosen](std::size_t row, RowBuffer& buffer) {
              return all(chosen[row], buffer);
            }};
  }
};

// The function f(x) = sum over i of coefficients[i] * K(rows[i], x).
struct KernelExpansion {
  std::vector<std::uint32_t> rows;
  std::vector<double> coefficients;

  [[nodiscard]] std::size_t size() const { return rows.size(); }

  // Appends a term, merging it with the last one if that has the same row. A zero term is dropped.
  void Add(std::uint32_t row, double factor) {
    if (!rows.empty() && rows.back() == row) {
      factor += coefficients.back();
      rows.pop_back();
      coefficients.pop_back();
    }
    if (factor == 0) return;
    rows.push_back(row);
    coefficients.push_back(factor);
  }

  // Returns the Euclidean norm of the coefficients.
  [[nodiscard]] double Norm() const {
    return std::sqrt(
        std::inner_product(coefficients.begin(), coefficients.end(), coefficients.begin(), 0.0));
  }
};

}  // namespace lamella::svm
