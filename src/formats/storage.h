#pragma once

// Storage is the element type in which an export stores a constant array. Choosing the narrowest
// exact type keeps ONNX and C exports small.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace lamella {

enum class Storage { kInt8, kInt16, kInt32, kFloat, kDouble };

constexpr std::size_t BytesIn(Storage storage) {
  return std::array<std::size_t, 5>{1, 2, 4, 4, 8}.at(static_cast<std::size_t>(storage));
}

// Returns the narrowest type that holds every number exactly.
template <class T>
Storage StorageFor(const std::vector<T>& numbers) {
  bool whole = true;
  bool floats = true;
  double largest = 0;
  for (const double number : numbers) {
    whole &= number == std::floor(number);
    floats &= std::isnan(number) || number == static_cast<float>(number);
    largest = std::max(largest, std::abs(number));
  }
  if (whole && largest < 0x1p15) return largest < 0x1p7 ? Storage::kInt8 : Storage::kInt16;
  if (whole && largest < 0x1p31) return Storage::kInt32;
  return floats ? Storage::kFloat : Storage::kDouble;
}

}  // namespace lamella
