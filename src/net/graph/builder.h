#pragma once

// GraphBuilder fits a blueprint to the shape of some data. It takes the blueprint's layers in
// order, and has each one's LayerType make the Layer. A layer under construction asks the builder
// for its plan, its sources and room for its parameters.

#include <cstddef>
#include <map>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "features/examples.h"
#include "lamella/net/blueprint.h"
#include "net/graph/graph.h"
#include "net/layers/embedding.h"

namespace lamella::net {

class GraphBuilder {
 public:
  // Throws UsageError, naming the layer, where sizes do not match. `default_activation` is for
  // hidden layers with weights whose plans name none.
  static Graph Build(const Blueprint& blueprint, const InputShape& inputs,
                     const Embedding& embedding, std::size_t outputs,
                     kernels::Activation default_activation);

  // The plan of the layer under construction, and the layers that the plan names as sources.
  [[nodiscard]] const LayerPlan& plan() const { return *plan_; }
  [[nodiscard]] std::vector<const Layer*> Sources() const;

  // The input layer, and the encoded inputs and the embedding that fill it.
  [[nodiscard]] const Layer& input() const { return *graph_.layers[0]; }
  [[nodiscard]] const InputShape& inputs() const { return inputs_; }
  [[nodiscard]] const Embedding& embedding() const { return embedding_; }

  // Adds a helper layer that the layer under construction will read.
  const Layer& Add(std::unique_ptr<Layer> layer) { return graph_.Add(std::move(layer)); }

  // Counts a matrix against the memory that one example may take, and throws UsageError beyond it.
  // Call this before allocating anything in proportion to the matrix.
  void CountValues(std::size_t rows, std::size_t cols);

  // Reserves the parameters that the plan's keys `units`, `tie`, `weights`, `biases` and `mask`
  // describe, for a layer that applies them `rows` times to each example. Their tensors are
  // numbered in the order of these calls.
  Affine PlannedAffine(std::size_t inputs, std::size_t rows);

 private:
  GraphBuilder(const InputShape& inputs, const Embedding& embedding, std::size_t outputs)
      : inputs_(inputs), embedding_(embedding), outputs_(outputs) {}

  [[nodiscard]] std::size_t PlannedUnits(std::size_t rows) const;
  void CheckGivenValues(const Affine& affine) const;
  void ResolveTie(const LayerPlan& plan);
  void DeferActivations();
  [[nodiscard]] std::string_view MissingValueHint() const;

  const InputShape& inputs_;
  const Embedding& embedding_;
  std::size_t outputs_;
  Graph graph_;
  std::size_t sparse_inputs_ = 0;  // how many inputs the first layer reads in sparse form
  std::map<std::string_view, Layer*> by_name_;
  const LayerPlan* plan_ = nullptr;
  std::size_t affines_ = 0;
  double values_ = 0;
};

}  // namespace lamella::net
