#pragma once

#include <cstddef>
#include <vector>

namespace lamella {

template <class T, class Range = std::vector<T>>
void Append(std::vector<T>& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// sums += factor * terms, where sums that are not there yet are zero.
template <class T>
void AddMultiple(std::vector<T>& sums, const std::vector<T>& terms, double factor) {
  sums.resize(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += static_cast<T>(factor * terms[i]);
}

}  // namespace lamella
