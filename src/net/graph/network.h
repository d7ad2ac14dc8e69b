#pragma once

// A Network is the architecture of a feed-forward net: its blueprint, the embedding of its inputs,
// the graph of its layers and its output heads. It holds no parameters, so one Network serves all
// the members of an ensemble, each of which is a flat buffer of BufferSize() floats.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/parallel/thread_pool.h"
#include "features/examples.h"
#include "lamella/net/blueprint.h"
#include "net/architecture.h"
#include "net/graph/graph.h"
#include "net/heads/outputs.h"
#include "net/layers/embedding.h"
#include "net/options.h"

namespace lamella::net {

class Network : public Architecture {
 public:
  // Throws UsageError if the blueprint does not fit the data, and Error if the net would have more
  // than a billion weights.
  Network(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
          Embedding embedding = {});

  // Returns this net with the layer sizes of another blueprint.
  [[nodiscard]] Network Resized(Blueprint blueprint) const;

  [[nodiscard]] const Blueprint& blueprint() const { return blueprint_; }
  [[nodiscard]] const Layer& layer(std::size_t index) const { return *graph_.layers[index]; }
  [[nodiscard]] std::size_t last() const { return graph_.layers.size() - 1; }
  [[nodiscard]] const Embedding& embedding() const { return embedding_; }

  // The first layer's weights from sparse inputs. Most nets have none.
  [[nodiscard]] SparseWeights sparse() const {
    return layer(1).HasWeights() ? layer(1).affines[0].sparse : SparseWeights();
  }

  // Requires that the layer has a plan.
  [[nodiscard]] const LayerPlan& PlanOf(std::size_t index) const {
    return blueprint_.layers[*layer(index).plan];
  }
  // The activation that the blueprint gives a layer, even if the graph defers it to the next one.
  [[nodiscard]] Activation ActivationOf(std::size_t index) const;
  // The indices of the layers that have parameters, in order.
  [[nodiscard]] std::vector<std::size_t> WeightedLayers() const;
  // The layers that a layer's plan names as its sources, skipping any helper layer that was
  // inserted only to rearrange values.
  [[nodiscard]] std::vector<std::size_t> SourcesOf(std::size_t index) const;
  // The number of values that a layer gives one example. For the input layer it includes the sparse
  // inputs.
  [[nodiscard]] std::size_t SizeOf(std::size_t index) const {
    return index == 0 ? graph_.inputs : layer(index).shape.size();
  }

  [[nodiscard]] std::size_t WeightCount() const;  // including biases and embedding tables

  // Whether ScaleOutputs can be used: the output layer is dense, trainable and not tied.
  [[nodiscard]] bool CanScaleOutputs() const;
  void ScaleOutputs(std::span<const float> factors, Floats& parameters) const override;

  // About how many multiplications the forward pass takes for one row.
  [[nodiscard]] std::size_t WorkForRow() const;

  // The floats that one row takes in the input and the feature maps, which dominate its memory.
  [[nodiscard]] std::size_t WideValues() const;

  // How many of the pool's threads it pays to use on this many rows.
  [[nodiscard]] std::size_t ThreadsFor(std::size_t rows, const ThreadPool& pool) const;

  // Runs the rows `all` forward in blocks, on several threads. For each block and each member in
  // turn, `use` receives the block's position in `all`, and a batch with every layer's values. The
  // last layer's values are logits. With `with_deltas`, the batch is ready for a backward pass (see
  // Graph::Forward). Throws Interrupted if cancelled.
  using UseBlock = std::function<void(std::size_t first, const Batch& block)>;
  void Forward(std::span<const Floats> members, const Inputs& inputs,
               std::span<const std::uint32_t> all, ThreadPool& pool, const UseBlock& use,
               bool with_deltas = false) const;

  // Returns a layer's values after its activation, row by row.
  [[nodiscard]] std::vector<float> Activations(const Floats& parameters, const Inputs& inputs,
                                               std::span<const std::uint32_t> rows,
                                               std::size_t index, ThreadPool& pool) const;

  void Logits(const Floats& parameters, const Inputs& inputs, std::span<const std::uint32_t> all,
              ThreadPool& pool, const UseLogits& use) const override;

 private:
  void Build();

  InputShape inputs_;
  Activation default_activation_;
  Blueprint blueprint_;
  Embedding embedding_;
};

}  // namespace lamella::net
