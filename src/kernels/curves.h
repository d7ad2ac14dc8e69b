#pragma once

// A column's embedding: a table with `width` floats for each knot or level, where the width is 4, 8
// or 16. A value between two knots lies on the line between their entries.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace lamella::kernels {

struct Place {
  std::uint32_t entry;
  float onward;  // the share of the way to the next entry, which must exist
};

// Row r of `out`, from that column on, becomes the table's value at places[r].
void LookUp(const float* table, std::size_t width, std::span<const Place> places, View out,
            std::size_t col);

// The transpose of that: gradient += each row's deltas, shared between its two entries.
void Spread(ConstView deltas, std::size_t col, std::size_t width, std::span<const Place> places,
            float* gradient);

// The parameters of a table, or their gradients:
//
//     table[k] = scale (slope x[k] + swing wave[k] + steps[0] + ... + steps[k] + own[k])
template <class T>
struct Curve {
  T* scale;
  T* slope;  // `width` of these, and of the next
  T* swing;
  T* steps;  // for each knot
  T* own;    // for each entry
};

// The entries after the knots have only their own part.
struct CurveBasis {
  std::size_t width;
  std::size_t entries;
  std::span<const float> x;
  const float* waves;
};

void DrawCurve(const CurveBasis& basis, const Curve<const float>& curve, float* table);

// From the table's gradient, which it then sets to zero.
void CurveGradient(const CurveBasis& basis, const Curve<const float>& curve, float* of_table,
                   const Curve<float>& gradient);

}  // namespace lamella::kernels
