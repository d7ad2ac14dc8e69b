#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "features/examples.h"
#include "net/architecture.h"
#include "net/graph/graph.h"
#include "net/graph/pass.h"
#include "net/layers/embedding.h"
#include "net/options.h"
#include "net/outputs.h"

namespace lamella::net {

// A feed-forward net.
class Network : public Architecture {
 public:
  // Throws UsageError if the blueprint does not fit the data, and Error if the net would have more
  // than a billion weights.
  Network(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
          Embedding embedding = {});

  // The same net, but for the sizes of its layers.
  [[nodiscard]] Network Resized(Blueprint blueprint) const;

  [[nodiscard]] const Blueprint& blueprint() const { return blueprint_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] std::span<const Layer> layers() const { return graph_.layers; }
  [[nodiscard]] std::size_t last() const { return graph_.layers.size() - 1; }
  [[nodiscard]] const Embedding& embedding() const { return embedding_; }
  [[nodiscard]] const SparseWeights& sparse() const { return graph_.sparse; }
  [[nodiscard]] Outputs& outputs() { return outputs_; }
  [[nodiscard]] const Outputs& outputs() const override { return outputs_; }

  // Requires that the layer has a plan.
  [[nodiscard]] const LayerPlan& PlanOf(std::size_t layer) const {
    return blueprint_.layers[*graph_.layers[layer].plan];
  }
  // As that has it, wherever it is applied.
  [[nodiscard]] Activation ActivationOf(std::size_t layer) const;
  // Those with weights, in order.
  [[nodiscard]] std::vector<std::size_t> WeightedLayers() const;
  // What a layer's plan takes from: the input, or layers with plans.
  [[nodiscard]] std::vector<std::size_t> SourcesOf(std::size_t layer) const;

  // Of each unit of a layer with weights. They include the sparse ones.
  [[nodiscard]] std::size_t InputsOf(std::size_t layer) const {
    return layer == 1 && sparse().inputs > 0 ? graph_.inputs : graph_.layers[layer].field.size();
  }
  [[nodiscard]] std::size_t OffsetOf(std::size_t layer, std::size_t input, std::size_t unit) const;

  [[nodiscard]] std::size_t BufferSize() const override { return graph_.buffer_size; }
  [[nodiscard]] std::size_t WeightCount() const;

  // Whether ScaleOutputs would change nothing else, and nothing that is frozen.
  [[nodiscard]] bool CanScaleOutputs() const;
  void ScaleOutputs(std::span<const float> factors, Floats& parameters) const override;

  // About how many multiplications its forward pass takes.
  [[nodiscard]] std::size_t WorkForRow() const;

  // The floats that one row takes in the input and the maps, which may be far wider than the rest.
  [[nodiscard]] std::size_t WideValues() const;

  // How many of the team's threads it pays to use on this many rows.
  [[nodiscard]] std::size_t ThreadsFor(std::size_t rows, const ThreadPool& pool) const;

  // Adds the sparse inputs' part to the first layer's sums of some rows, from that unit on.
  void AddSparse(const Floats& parameters, const Inputs& inputs,
                 std::span<const std::uint32_t> rows, std::size_t unit, kernels::View sums) const;

  // Takes the rows whose input layer is in `values` through the others. It notes their slopes too,
  // unless that is null.
  void ThroughLayers(const Floats& parameters, const Inputs& inputs,
                     std::span<const std::uint32_t> rows, Pass& pass, Sheets& values,
                     Sheets* slopes = nullptr) const;

  // Runs some rows forward, in blocks and on several threads, and hands `use` the place of the
  // block among those rows, and the values of all layers. For the last those are its sums. A block
  // goes through each member in turn. Throws Interrupted if cancelled.
  using UseBlock =
      std::function<void(std::size_t first, std::span<const std::uint32_t> rows, Sheets& values)>;
  void Forward(std::span<const Floats> members, const Inputs& inputs,
               std::span<const std::uint32_t> all, ThreadPool& pool, const UseBlock& use) const;
  [[nodiscard]] kernels::View SumsIn(Sheets& values, std::size_t rows) const {
    return values.Of(last(), {0, rows});
  }

  // The outputs of a layer's units, row by row.
  [[nodiscard]] std::vector<float> Activations(const Floats& parameters, const Inputs& inputs,
                                               std::span<const std::uint32_t> rows,
                                               std::size_t layer, ThreadPool& pool) const;

  void Logits(const Floats& parameters, const Inputs& inputs, std::span<const std::uint32_t> all,
              ThreadPool& pool, const UseLogits& use) const override;

 private:
  void Build();

  InputShape inputs_;
  Activation usual_;
  Blueprint blueprint_;
  Embedding embedding_;
  Outputs outputs_;
  Graph graph_;
};

}  // namespace lamella::net
