#pragma once

// Every matrix of a neural net is stored in panel layout, which is the packed format of a BLAS
// matrix product. PanelView refers to such a matrix, and Panels owns one.

#include <concepts>
#include <cstddef>

#include "base/aligned.h"

namespace lamella::kernels {

// The number of columns in a panel, which is the number of floats in a cache line.
inline constexpr std::size_t kPanel = 16;

// These return the number of panels that hold `cols` columns, and the columns of those panels.
constexpr std::size_t PanelsIn(std::size_t cols) { return (cols + kPanel - 1) / kPanel; }
constexpr std::size_t Padded(std::size_t cols) { return RoundUp(cols, kPanel); }

constexpr std::size_t OffsetIn(std::size_t stride, std::size_t row, std::size_t col) {
  return col / kPanel * stride + row * kPanel + col % kPanel;
}

// A matrix stored as panels of 16 columns, each panel one row after another:
//
//     element (r, c) is data[c / 16 * stride + r * 16 + c % 16]
//
// Weights, activations, deltas and gradients all have this layout. It is the order in which a
// matrix product reads its operands, so nothing is packed on the way in or unpacked on the way out.
// Kernels read and write the last panel whole; its spare columns never reach a real one.
template <class T>
struct PanelView {
  T* data = nullptr;  // aligned to a cache line
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t stride = 0;  // floats from one panel to the next

  T& operator()(std::size_t row, std::size_t col) const { return data[OffsetIn(stride, row, col)]; }
  [[nodiscard]] PanelView Rows(std::size_t first, std::size_t count) const {
    return {data + first * kPanel, count, cols, stride};
  }
  // Requires that `first` starts a panel.
  [[nodiscard]] PanelView Cols(std::size_t first, std::size_t count) const {
    return {data + first / kPanel * stride, rows, count, stride};
  }
  operator PanelView<const T>() const {  // NOLINT(google-explicit-constructor): as T* to const T*
    return {data, rows, cols, stride};
  }
};

using View = PanelView<float>;
using ConstView = PanelView<const float>;

// Returns the stride for panels of `rows` rows. It leaves space for whole 16 x 16 blocks, and one
// more cache line so that the panels of a 256-row matrix do not compete for the same cache sets.
constexpr std::size_t StrideFor(std::size_t rows) { return (Padded(rows) + 1) * kPanel; }

// A matrix of zeros that owns its storage.
class Panels {
 public:
  Panels() = default;
  Panels(std::size_t rows, std::size_t cols)
      : storage_(PanelsIn(cols) * StrideFor(rows)),
        view_{storage_.data(), rows, cols, StrideFor(rows)} {}

  [[nodiscard]] View view() { return view_; }
  [[nodiscard]] ConstView view() const { return view_; }

 private:
  Floats storage_;
  View view_;
};

}  // namespace lamella::kernels
