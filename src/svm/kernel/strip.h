#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "svm/kernel/points.h"

namespace lamella::svm {

// Up to 64 rows, ready to have their kernel values with other rows worked out.
template <class T>
class Strip {
 public:
  // Rows whose lines fit in the nearest cache together.
  static constexpr std::size_t kChunk = 48;

  // All three must outlive the use of the strip. The list may not be empty.
  void Load(const Kernel& kernel, const Points<T>& points, RowList rows);

  // Writes K(x[rows[i]], each row of the strip) to line_of(i), which has room for 64 values.
  template <class LineOf>
  void Write(const Points<T>& x, RowList rows, const LineOf& line_of) const {
    std::array<T*, kChunk> lines{};
    for (std::size_t first = 0; first < rows.size(); first += kChunk) {
      const std::size_t count = std::min(kChunk, rows.size() - first);
      for (std::size_t i = 0; i < count; ++i) lines[i] = line_of(first + i);
      Compute(x, rows.subspan(first, count), std::span(lines).first(count));
    }
  }

  // The same for at most kChunk rows, into lines of its own that last until the next call.
  std::span<const T* const> Lines(const Points<T>& x, RowList rows);

 private:
  void NumberInputs(const Points<T>& points, RowList rows);
  void LoadSparse(const Points<T>& points, RowList rows);
  void Compute(const Points<T>& x, RowList rows, std::span<T* const> lines) const;
  void MendFarOut(const Points<T>& x, RowList rows, std::span<T* const> lines) const;
  void CallFunction(const Points<T>& x, RowList rows, std::span<T* const> lines) const;

  alignas(64) std::array<T, kernels::kStrip> squares_{};
  const Kernel* kernel_ = nullptr;
  const Points<T>* points_ = nullptr;
  RowList rows_;
  Aligned<T> values_;
  std::vector<std::uint32_t> line_of_;  // sparse: for each input
  std::vector<std::uint32_t> inputs_;   // sparse: those that have a line

  Aligned<T> scratch_;
  std::array<T*, kChunk> lines_{};
};

}  // namespace lamella::svm
