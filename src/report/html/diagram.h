#pragma once

// Diagram draws a directed acyclic graph, such as a net's layers, as an inline SVG.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace lamella::report {

struct Diagram {
  struct Box {
    std::string name;
    std::string detail;
    std::vector<std::size_t> from;  // the indices of the earlier boxes with an arrow into this one
  };

  std::vector<Box> boxes;

  // Lays the boxes out from top to bottom. `markup` escapes the text of a label.
  [[nodiscard]] std::string Svg(std::string (*markup)(std::string_view)) const;
};

}  // namespace lamella::report
