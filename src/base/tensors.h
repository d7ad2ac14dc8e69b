#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/fail.h"
#include "base/strings.h"

namespace lamella {

// A row-major array: the form in which fitted things are handed to a file and back.
struct Tensor {
  std::vector<std::size_t> shape;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::uint32_t>,
               std::vector<std::uint8_t>>
      values;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;

template <class T>
Tensor VectorTensor(std::vector<T> values) {
  return {{values.size()}, std::move(values)};
}

// These throw unless the tensor is there with that type and shape: it may come from any file.

template <class T>
const std::vector<T>& ValuesOf(const Tensors& tensors, const std::string& name) {
  const auto found = tensors.find(name);
  if (found == tensors.end()) Fail("the tensor {} is missing", Quoted(name));
  const auto* values = std::get_if<std::vector<T>>(&found->second.values);
  if (values == nullptr) Fail("the tensor {} has the wrong type", Quoted(name));
  return *values;
}

template <class T>
const std::vector<T>& ValuesOf(const Tensors& tensors, const std::string& name,
                               const std::vector<std::size_t>& shape) {
  const std::vector<T>& values = ValuesOf<T>(tensors, name);
  if (tensors.at(name).shape != shape) Fail("the tensor {} has the wrong shape", Quoted(name));
  return values;
}

}  // namespace lamella
