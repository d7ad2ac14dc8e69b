#pragma once

// These kernels move data for convolutions, pooling, concatenation and skip connections. A matrix
// here holds a batch of examples, each with the same number of rows: a row is one position of a
// feature map, and the columns are its channels.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace lamella::kernels {

// A contiguous run of floats to copy from one matrix to another, as im2col does. `from` and `to`
// are offsets within a panel, counted from an example's first row.
struct CopyRun {
  std::uint32_t from_panel;
  std::uint32_t from;
  std::uint32_t to_panel;
  std::uint32_t to;
  std::uint32_t count;
};

// For each run of each example, these compute to = from, to += from, and from += to. The last is
// the backward pass of the other two.
void CopyRuns(std::span<const CopyRun> runs, std::size_t examples, ConstView from, View to);
void AddRuns(std::span<const CopyRun> runs, std::size_t examples, ConstView from, View to);
void AddRunsBackward(std::span<const CopyRun> runs, std::size_t examples, View from, ConstView to);

// Two-dimensional pooling of a width x height feature map, with a stride equal to the kernel size.
// Positions at the edges that do not fill a patch are dropped.
struct Pooling {
  std::size_t width = 1;
  std::size_t height = 1;
  std::size_t kernel_width = 1;
  std::size_t kernel_height = 1;
  bool mean = false;  // average pooling, or else max pooling
};

void Pool(const Pooling& pooling, ConstView in, View out);

// Adds the gradient of Pool's input to `in_gradient`. In max pooling, a tie goes to the first
// position.
void PoolBackward(const Pooling& pooling, ConstView in, ConstView out_gradient, View in_gradient);

// Combine computes out = in, out += in or out *= in, elementwise. Clear computes out = 0.
enum class Combination { kSet, kAdd, kMultiply };
void Combine(Combination how, ConstView in, View out);
void Clear(View out);

}  // namespace lamella::kernels
