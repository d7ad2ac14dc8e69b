#pragma once

// An Attribute is one variable of the data as a person thinks of it: a column of a table, or one
// index of a dense or sparse column. Feature importance, explanations and feature selection work on
// attributes, since an encoder may turn one attribute into many inputs.

#include <cstdint>
#include <optional>
#include <string>

#include "base/parallel/thread_pool.h"

namespace lamella {

struct Attribute {
  std::string column;
  // Set if the attribute is one index of a dense or sparse column.
  std::optional<std::uint32_t> index;

  // Where the attribute's inputs lie in each part of the encoded row (see InputShape).
  IndexRange numbers = {0, 0};
  IndexRange categories = {0, 0};
  IndexRange sparse = {0, 0};

  [[nodiscard]] std::string Name() const {
    return index ? column + "[" + std::to_string(*index) + "]" : column;
  }
};

}  // namespace lamella
