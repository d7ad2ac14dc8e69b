#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace lamella {

// A row-major array: the form in which fitted things are handed to a file and back.
struct Tensor {
  std::vector<std::size_t> shape;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::uint32_t>,
               std::vector<std::uint8_t>>
      values;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;

}  // namespace lamella
