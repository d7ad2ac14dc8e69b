#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace lamella::report {

// Boxes from top to bottom, with an arrow into each from some that come before it.
struct Diagram {
  struct Box {
    std::string name;
    std::string detail;
    std::vector<std::size_t> from;
  };

  std::vector<Box> boxes;

  // `markup` makes a label safe to stand in it.
  [[nodiscard]] std::string Svg(std::string (*markup)(std::string_view)) const;
};

}  // namespace lamella::report
