#pragma once

// The containers that hold a Table's cells. Cells is an append-only array, Numbers holds or borrows
// a column of doubles, and Dictionary stores the distinct strings of a text column.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/data/matrix.h"

namespace lamella {

// An append-only array of a column's values. It grows by whole blocks and never moves a full one,
// so a table of unknown length needs no spare capacity and leaves no holes in the heap.
template <class T>
class Cells {
 public:
  [[nodiscard]] std::size_t size() const {
    return blocks_.empty() ? 0 : (blocks_.size() - 1) * kBlock + blocks_.back().size();
  }
  const T& operator[](std::size_t row) const { return blocks_[row / kBlock][row % kBlock]; }

  void push_back(T value) {
    if (blocks_.empty()) blocks_.emplace_back();
    if (blocks_.back().size() == kBlock) blocks_.emplace_back().reserve(kBlock);
    blocks_.back().push_back(value);
  }

 private:
  static constexpr std::size_t kBlock = 4096;

  std::vector<std::vector<T>> blocks_;
};

// A column of doubles, which either owns its values or views one column of a caller's Matrix.
class Numbers {
 public:
  Numbers() = default;
  Numbers(const Matrix& matrix, std::size_t column) : matrix_(matrix), column_(column) {}

  [[nodiscard]] std::size_t size() const { return matrix_ ? matrix_->rows() : own_.size(); }
  double operator[](std::size_t row) const {
    return matrix_ ? (*matrix_)(row, column_) : own_[row];
  }

  // Requires that the column owns its values.
  void push_back(double value) { own_.push_back(value); }

 private:
  Cells<double> own_;
  std::optional<Matrix> matrix_;
  std::size_t column_ = 0;
};

// A set of distinct strings, each with a code. Codes count from 0 in the order of insertion.
class Dictionary {
 public:
  // Returns the code of `text`, adding the string if it is new.
  std::uint32_t Add(std::string_view text);
  [[nodiscard]] std::optional<std::uint32_t> Find(std::string_view text) const;

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  // Approximate memory use.
  [[nodiscard]] std::size_t bytes() const { return text_.size() + 16 * size(); }
  std::string_view operator[](std::size_t code) const {
    return std::string_view(text_).substr(starts_[code], starts_[code + 1] - starts_[code]);
  }

 private:
  static constexpr std::uint32_t kFree = UINT32_MAX;

  struct Slot {
    std::uint32_t code = kFree;
    std::uint32_t hash = 0;  // saves comparing the text of most other strings
  };

  // Returns the slot that holds `text`, or the free slot where it belongs.
  [[nodiscard]] std::size_t SlotOf(std::string_view text, std::uint32_t hash) const;

  // All the strings end to end. String i runs from starts_[i] to starts_[i + 1].
  std::string text_;
  std::vector<std::size_t> starts_ = {0};
  // An open-addressing hash table, which is at most half full.
  std::vector<Slot> slots_ = std::vector<Slot>(2);
};

}  // namespace lamella
