#pragma once

#include <cstddef>

#include <string>
#include <variant>
#include <vector>

#include "base/fail.h"
#include "base/strings.h"
#include "lamella/base/tensor.h"

namespace lamella {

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
