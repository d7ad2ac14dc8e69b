#pragma once

// These helpers build, extend, sort and add up std::vectors.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <vector>

namespace lamella {

template <class T, class Range = std::vector<T>>
void Append(std::vector<T>& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Returns the result of a function, or the value of a member, for each item of a sized range.
template <class Range, class Function>
auto Mapped(const Range& items, const Function& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *items.begin()))>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

// Returns values[i] for each i of `indices`, like NumPy's take.
template <class Values, class Indices>
auto Gathered(const Values& values, const Indices& indices) {
  return Mapped(indices, [&](std::size_t i) { return values[i]; });
}

// Sorts the values and removes any repeats.
template <class T>
void SortUnique(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// Computes sums += factor * terms. An empty `sums` counts as all zeros.
template <class T>
void AddMultiple(std::vector<T>& sums, const std::vector<T>& terms, double factor) {
  sums.resize(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += static_cast<T>(factor * terms[i]);
}

}  // namespace lamella
