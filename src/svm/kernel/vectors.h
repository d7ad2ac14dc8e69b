#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

namespace lamella::svm {

using RowList = std::span<const std::uint32_t>;

// A vector's entries, by ascending index. The others are zero.
struct Entries {
  std::span<const std::uint32_t> indices;
  std::span<const double> values;
};

// Room to spell out a vector that is stored in some other form.
class EntryBuffer {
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
  [[nodiscard]] Entries entries() const { return {indices_, values_}; }

 private:
  std::vector<std::uint32_t> indices_;
  std::vector<double> values_;
};

// A view of rows that somebody else holds, which several threads may read at once.
struct Vectors {
  std::size_t rows = 0;
  std::size_t width = 0;
  std::function<Entries(std::size_t row, EntryBuffer&)> get;

  // The list must outlive the result.
  [[nodiscard]] Vectors Only(RowList chosen) const {
    return {chosen.size(), width, [all = get, chosen](std::size_t row, EntryBuffer& buffer) {
              return all(chosen[row], buffer);
            }};
  }
};

// The function sum(factors[i] * K(rows[i], .)).
struct Terms {
  std::vector<std::uint32_t> rows;
  std::vector<double> factors;

  [[nodiscard]] std::size_t size() const { return rows.size(); }

  // A term for the same row as the last one merges with it.
  void Add(std::uint32_t row, double factor) {
    if (!rows.empty() && rows.back() == row) {
      factor += factors.back();
      rows.pop_back();
      factors.pop_back();
    }
    if (factor == 0) return;
    rows.push_back(row);
    factors.push_back(factor);
  }

  // Of the factors.
  [[nodiscard]] double Length() const {
    return std::sqrt(std::inner_product(factors.begin(), factors.end(), factors.begin(), 0.0));
  }
};

}  // namespace lamella::svm
