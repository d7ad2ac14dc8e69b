#pragma once

// A KernelTile holds up to 64 rows, one in each SIMD lane, and computes their kernel values with
// other rows. The 64 values for one other row are called a line.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "svm/kernel/packed_rows.h"

namespace lamella::svm {

template <class T>
class KernelTile {
 public:
  // The number of lines that fit in the L1 cache together.
  static constexpr std::size_t kChunk = 48;

  // Loads the given rows, of which there must be 1 to 64. Keeps references to all three arguments.
  void Load(const Kernel& kernel, const PackedRows<T>& packed, RowList rows);

  // Writes the line of row rows[i] of `x` to line_of(i), which has space for 64 values.
  template <class LineOf>
  void Write(const PackedRows<T>& x, RowList rows, const LineOf& line_of) const {
    std::array<T*, kChunk> lines{};
    for (std::size_t first = 0; first < rows.size(); first += kChunk) {
      const std::size_t count = std::min(kChunk, rows.size() - first);
      for (std::size_t i = 0; i < count; ++i) lines[i] = line_of(first + i);
      Compute(x, rows.subspan(first, count), std::span(lines).first(count));
    }
  }

  // Returns the lines of at most kChunk rows, in storage that is valid until the next call.
  std::span<const T* const> Lines(const PackedRows<T>& x, RowList rows);

  // The loaded rows, if they are sparse.
  [[nodiscard]] kernels::SparseTile<T> sparse() const { return {values_.data(), line_of_.data()}; }

 private:
  void NumberInputs(const PackedRows<T>& packed, RowList rows);
  void LoadSparse(const PackedRows<T>& packed, RowList rows);
  void Compute(const PackedRows<T>& x, RowList rows, std::span<T* const> lines) const;
  void RecomputeFarFromOrigin(const PackedRows<T>& x, RowList rows,
                              std::span<T* const> lines) const;
  void CallFunction(const PackedRows<T>& x, RowList rows, std::span<T* const> lines) const;

  alignas(64) std::array<T, kernels::kTileWidth> squares_{};
  const Kernel* kernel_ = nullptr;
  const PackedRows<T>* packed_ = nullptr;
  RowList rows_;
  Aligned<T> values_;
  std::vector<std::uint32_t> line_of_;  // sparse rows: each feature's line in values_, or 0
  std::vector<std::uint32_t> inputs_;   // sparse rows: the features that have a line

  Aligned<T> scratch_;
  std::array<T*, kChunk> lines_{};
};

}  // namespace lamella::svm
