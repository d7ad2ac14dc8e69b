#pragma once

// Tensors are the named arrays in which a model's fitted parameters are saved and loaded.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace lamella {

// An n-dimensional array in row-major order. `values` has as many elements as the product of
// `shape`.
struct Tensor {
  std::vector<std::size_t> shape;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::uint32_t>,
               std::vector<std::uint8_t>>
      values;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;

}  // namespace lamella
