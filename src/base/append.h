#pragma once

#include <vector>

namespace lamella {

template <class T, class Range = std::vector<T>>
void Append(std::vector<T>& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace lamella
