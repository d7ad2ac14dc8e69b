#pragma once

// These helpers make a Tensor for a model file, and read one back with its type and shape checked.

#include <cstddef>

#include <string>
#include <variant>
#include <vector>

#include "base/fail.h"
#include "base/strings.h"
#include "lamella/base/tensor.h"

namespace lamella {

// Returns a one-dimensional tensor.
template <class T>
Tensor VectorTensor(std::vector<T> values) {
  return {{values.size()}, std::move(values)};
}

// Both return the values of the tensor called `name`. A model file is untrusted, so they throw
// Error if the tensor is missing or has another type or shape.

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
