#pragma once

// These functions convert between NumPy's arrays and the library's matrices and vectors, without
// copying, and turn the library's predictions and diagnostics into Python objects.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lamella/lamella.h"

namespace lamella::python {

namespace nb = nanobind;

// A read-only matrix of floats or doubles, with any strides.
using Grid = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;

// A read-only contiguous vector.
template <class T>
using List = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Returns a view, which is valid while the array lives.
inline Matrix MatrixOf(const Grid& grid) {
  const auto view = [&](const auto* values) {
    return Matrix(values, grid.shape(0), grid.shape(1), grid.stride(0), grid.stride(1));
  };
  if (grid.dtype() == nb::dtype<double>()) return view(static_cast<const double*>(grid.data()));
  if (grid.dtype() == nb::dtype<float>()) return view(static_cast<const float*>(grid.data()));
  throw nb::type_error("a matrix must be of float32 or float64");
}

// Returns an array that takes over the memory of `values`.
template <class T>
nb::object ToArray(std::vector<T> values, std::span<const std::size_t> shape) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  T* const data = owned->data();
  const nb::capsule owner(
      owned.release(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return nb::ndarray<nb::numpy, T>(data, shape.size(), shape.data(), owner).cast();
}

template <class T>
nb::object ToArray(std::vector<T> values) {
  const std::size_t size = values.size();
  return ToArray(std::move(values), {&size, 1});
}

// Returns an array for each target, with its predicted values or the indices of its classes.
nb::list PredictionArrays(std::vector<TargetPredictions> targets);

// Returns an array of rows x classes for each target, with probabilities or else with scores.
nb::list ClassScoreArrays(std::span<const TargetPredictions> targets);

// Returns the Distributions of each target.
nb::list DistributionsOf(std::vector<TargetPredictions> targets);

// Cuts a message into pieces that alternate between plain text and the name of an option, so that
// the package can spell each option as its parameter. The first and last pieces are text.
nb::list Pieces(const Message& message);

// A diagnostic becomes a tuple of its severity, its code and the pieces of its message.
nb::tuple ToPython(const Diagnostic& diagnostic);
nb::list ToPython(const Diagnostics& diagnostics);

// Returns the pair that most methods of a model give: a value, and the diagnostics of `result`.
template <class Value, class Result>
nb::tuple Reply(Value&& value, const Result& result) {
  return nb::make_tuple(std::forward<Value>(value), ToPython(result.diagnostics));
}

}  // namespace lamella::python
