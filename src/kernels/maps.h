#pragma once

// Kernels for the layers that are not a plain product. A matrix here holds some examples, each as
// the same number of rows: one for each position of a map, whose channels are the columns.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace lamella::kernels {

// Consecutive floats of one example that go from one matrix to another. The offsets are within a
// panel, from the example's first row.
struct Run {
  std::uint32_t from_panel;
  std::uint32_t from;
  std::uint32_t to_panel;
  std::uint32_t to;
  std::uint32_t count;
};

// to = from, to += from, and from += to.
void CopyAlong(std::span<const Run> runs, std::size_t examples, ConstView from, View to);
void AddAlong(std::span<const Run> runs, std::size_t examples, ConstView from, View to);
void AddBack(std::span<const Run> runs, std::size_t examples, View from, ConstView to);

// A map is cut into patches of `across` x `down` positions. What is left at its edges is dropped.
struct Pooling {
  std::size_t width = 1;
  std::size_t height = 1;
  std::size_t across = 1;
  std::size_t down = 1;
  bool mean = false;  // or else the largest
};

void Pool(const Pooling& pooling, ConstView in, View out);

// Adds the errors of what Pool wrote to those of what it read. Of equal values, the first was the
// largest.
void AddPoolErrors(const Pooling& pooling, ConstView in, ConstView out_errors, View in_errors);

// Element by element.
enum class Combination { kSet, kAdd, kMultiply };
void Combine(Combination how, ConstView in, View out);
void Clear(View out);

}  // namespace lamella::kernels
