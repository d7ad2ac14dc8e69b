#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/parallel/thread_pool.h"

namespace lamella {

// What a person takes for one column: that of a table, or one index of a sparse or dense one.
struct Attribute {
  std::string column;
  std::optional<std::uint32_t> index;

  // Where it lies in each part of the Inputs that its encoder makes.
  IndexRange numbers = {0, 0};
  IndexRange categories = {0, 0};
  IndexRange sparse = {0, 0};

  [[nodiscard]] std::string Name() const {
    return index ? column + "[" + std::to_string(*index) + "]" : column;
  }
};

}  // namespace lamella
