#pragma once

// A Graph is a net's layers in topological order, with every size and every offset in the flat
// parameter buffer fixed. It runs the layers forward, and passes gradients back between them.
// GraphBuilder makes one from a blueprint, and RecurrentNet from a stack of cells.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "net/layers/batch.h"
#include "net/layers/layer.h"

namespace lamella::net {

struct Graph {
  // The input comes first. The output comes last, and takes one matrix row for each example.
  // Copies of a graph share their layers, which nothing changes once the graph is built.
  std::vector<std::shared_ptr<Layer>> layers;
  std::size_t inputs = 0;  // including sparse inputs that the input layer leaves out
  std::size_t buffer_size = 0;
  std::vector<ParameterTensor> other_tensors;  // those of no layer, such as embedding tables

  // Adds the first layer, which computes nothing: the caller writes its values.
  Layer& AddInput(const MapShape& shape);

  // Appends a layer, and records it as a reader of its sources.
  Layer& Add(std::unique_ptr<Layer> layer);

  // Returns the offset of `floats` more parameters.
  std::size_t Reserve(std::size_t floats);

  // Reserves the parameters of an Affine. One that is `tied`, or has no inputs, has only biases.
  Affine ReserveAffine(std::string name, std::size_t fan_in, std::size_t units, bool tied = false);

  // Lists the parameters of all layers, and then `other_tensors`.
  [[nodiscard]] std::vector<ParameterTensor> ParameterTensors() const;

  // Returns a matrix for each layer with room for `examples`. The input's may be left empty.
  [[nodiscard]] LayerBuffers Buffers(std::size_t examples, bool with_input = true) const;

  // Computes the values of every layer from those of the input, without dropout. If the batch has
  // deltas, they receive the derivatives of the activations.
  void Forward(const Batch& batch) const;

  // Exports Forward for one example, and returns the last layer's values. `states` has each layer's
  // state, by its index, and receives the next states.
  [[nodiscard]] ops::Value Lower(const Floats& parameters, ops::Value input,
                                 std::span<ops::Value> states) const;

  // Sums the gradient with respect to a layer's values over its readers, and writes the sum to the
  // layer's deltas. With `multiply`, the deltas hold the derivatives of the layer's activation, and
  // are multiplied by the sum instead.
  void FindDeltas(std::size_t index, const Batch& batch, bool multiply) const;
};

}  // namespace lamella::net
