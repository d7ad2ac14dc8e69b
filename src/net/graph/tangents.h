#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "features/examples.h"
#include "net/graph/network.h"
#include "net/graph/pass.h"

namespace lamella::net {

// The part of the gradient that comes from target slopes.
//
// The slope of the outputs along an input is the net's linear part applied to that direction: with
// a layer's sums a = x W + b and the tangent t of its inputs, u = t W, and its own tangent is
// h'(a) u. Errors in those slopes go back the same way. They reach W directly, like further rows,
// and also through h'(a), which adds h''(a) u times the error of the tangent to the layer's deltas.
class Tangents {
 public:
  // The rows of one input that has slopes.
  struct Direction {
    std::size_t number;
    Sheets values;
    Sheets deltas;  // dE / du
  };

  // Keeps references to the first two. Throws UsageError unless the net suits slopes.
  Tangents(const Network& network, const Examples& examples, std::size_t rows, float weight);

  // For the examples `own`, which lie at `rows` of the sheets. It comes after the forward pass,
  // while `slopes` still holds those of the hidden layers and the last layer's sums.
  void Differentiate(const Floats& parameters, std::span<const std::uint32_t> own, IndexRange rows,
                     float scale, Pass& pass, Sheets& values, Sheets& slopes);

  // Completes a layer's deltas.
  void AddTo(Sheets& deltas, std::size_t layer, IndexRange rows) {
    kernels::Combine(kernels::Combination::kAdd, extra_.Of(layer, rows), deltas.Of(layer, rows));
  }

  [[nodiscard]] std::span<Direction> directions() { return directions_; }

 private:
  void Forward(Direction& direction, const Floats& parameters, IndexRange rows, Pass& pass,
               Sheets& slopes);
  void CompareSlopes(Direction& direction, std::span<const std::uint32_t> own, IndexRange rows,
                     float scale, kernels::ConstView sums);
  void Backward(Direction& direction, const Floats& parameters, IndexRange rows, Pass& pass,
                Sheets& slopes);

  const Network& network_;
  const Examples& examples_;
  float weight_;
  std::vector<Direction> directions_;
  Sheets bends_;  // h''(a)
  Sheets sums_;   // u, of the direction at hand
  Sheets extra_;
  Floats no_biases_;
};

// The slope of one output unit's sum along each of the inputs' numbers, row by row.
std::vector<float> SlopesOfSum(const Network& network, const Floats& parameters,
                               const Inputs& inputs, std::size_t unit, ThreadPool& pool);

}  // namespace lamella::net
