#pragma once

// These helpers extend a std::vector, or accumulate one vector into another.

#include <cstddef>
#include <vector>

namespace lamella {

template <class T, class Range = std::vector<T>>
void Append(std::vector<T>& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Computes sums += factor * terms. An empty `sums` counts as all zeros.
template <class T>
void AddMultiple(std::vector<T>& sums, const std::vector<T>& terms, double factor) {
  sums.resize(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += static_cast<T>(factor * terms[i]);
}

}  // namespace lamella
