#pragma once

// An Affine is the unit in which layers declare their parameters: the weight matrix W and the bias
// vector b of a map x W + b. It holds no values. It says where they lie in the net's flat parameter
// buffer, and the same offsets serve the gradient and the optimizer's state.

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "base/aligned.h"
#include "ir/program.h"
#include "kernels/dense.h"
#include "net/layers/batch.h"

namespace lamella::net {

// The weights from sparse inputs (such as words) that are too many to expand into a dense matrix.
// Each such input has one contiguous row of weights, so a batch touches only the rows that it uses.
struct SparseWeights {
  std::size_t inputs = 0;
  std::size_t first = 0;   // the number of dense inputs, which come before the sparse ones
  std::size_t stride = 0;  // floats in one row
  std::size_t offset = 0;

  [[nodiscard]] std::size_t OffsetOf(std::size_t input) const { return offset + input * stride; }
};

struct Affine {
  // Its tensors are "<prefix>.<name>.weight" and "<prefix>.<name>.bias", or "<prefix>.<name>" if it
  // has no matrix. One with no name only refers to another layer's parameters, and has no tensors.
  std::string name;
  std::size_t inputs = 0;  // dense inputs; 0 for a vector of parameters with no matrix
  std::size_t units = 0;
  std::size_t weights = 0;  // offsets in the flat buffer
  std::size_t biases = 0;
  SparseWeights sparse;

  bool tied = false;                     // whether W belongs to another layer
  bool transposed = false;               // whether W is that layer's matrix transposed
  std::vector<std::size_t> tied_layers;  // the other layers that use this W

  // A recurrent cell stores W with its rows and columns reordered and padded, and `inputs` and
  // `units` are then the stored sizes. These list the stored position of each real input and unit.
  // Both are empty for other layers.
  std::vector<std::size_t> input_order;
  std::vector<std::size_t> unit_order;

  [[nodiscard]] bool SharesWeights() const { return tied || !tied_layers.empty(); }

  // The number of inputs to each unit, dense and sparse.
  [[nodiscard]] std::size_t FanIn() const {
    if (!input_order.empty()) return input_order.size();
    return sparse.inputs > 0 ? sparse.first + sparse.inputs : inputs;
  }

  [[nodiscard]] std::size_t FanOut() const {
    return unit_order.empty() ? units : unit_order.size();
  }

  // The positions of one bias and of one weight in the flat buffer.
  [[nodiscard]] std::size_t BiasOffset(std::size_t unit) const {
    return biases + (unit_order.empty() ? unit : unit_order[unit]);
  }
  [[nodiscard]] std::size_t OffsetOf(std::size_t input, std::size_t unit) const {
    if (sparse.inputs > 0 && input >= sparse.first) {
      return sparse.OffsetOf(input - sparse.first) + unit;
    }
    if (!input_order.empty()) input = input_order[input];
    if (!unit_order.empty()) unit = unit_order[unit];
    if (transposed) std::swap(input, unit);
    return weights +
           kernels::OffsetIn(kernels::StrideFor(transposed ? units : inputs), input, unit);
  }

  // The dense weights in `buffer` as they are stored: inputs x units, unless `transposed`.
  template <class T>
  kernels::PanelView<T> In(T* buffer) const {
    const std::size_t rows = transposed ? units : inputs;
    return {buffer + weights, rows, transposed ? inputs : units, kernels::StrideFor(rows)};
  }

  // Calls visit(offset) for each weight that is not another layer's, input by input.
  template <class Visit>
  void ForEachOwnWeight(const Visit& visit) const {
    for (std::size_t input = 0; !tied && input < FanIn(); ++input) {
      for (std::size_t unit = 0; unit < FanOut(); ++unit) visit(OffsetOf(input, unit));
    }
  }

  // Writes deltas W' to `out`, or with `multiply` multiplies `out` by it element by element.
  void InputGradient(const Batch& batch, kernels::Precision precision, kernels::ConstView deltas,
                     bool multiply, kernels::View out) const;

  // Exports x W + b for each consecutive run of FanIn() elements of `x`.
  [[nodiscard]] ops::Value Lower(const Floats& parameters, ops::Value x) const;
};

// The gradient of one Affine's dense weights and biases.
struct AffineGradient {
  explicit AffineGradient(const Affine& affine)
      : weights(affine.inputs, affine.units), biases(kernels::Padded(affine.units)) {}

  kernels::Panels weights;
  Floats biases;
};

}  // namespace lamella::net
