#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "base/team.h"
#include "features/examples.h"
#include "kernels/panels.h"
#include "net/embedding.h"
#include "net/options.h"
#include "net/outputs.h"

namespace lamella::net {

// A dense layer, and where its parameters lie in a flat buffer. The same offsets serve the weights,
// their gradient, their average and the optimizer's state.
struct Layer {
  std::size_t inputs;
  std::size_t units;
  Activation activation;  // linear in the last layer, whose units belong to Outputs
  std::size_t weights;    // an inputs x units matrix of panels
  std::size_t biases;

  template <class T>
  kernels::PanelView<T> WeightsIn(T* parameters) const {
    return {parameters + weights, inputs, units, kernels::StrideFor(inputs)};
  }
};

// The first layer's weights from sparse inputs, if those are too many to spell out.
struct SparseLayer {
  std::size_t inputs = 0;
  std::size_t stride = 0;  // each has a line of so many floats
  std::size_t weights = 0;

  [[nodiscard]] std::size_t OffsetOf(std::size_t input) const { return weights + input * stride; }
};

// The shape of a net. It holds no parameters, so that one net serves many sets of them.
class Network {
 public:
  // Throws Error if the net would have more than a billion weights.
  Network(const InputShape& inputs, const TargetShape& targets, const Options& options,
          Embedding embedding = {});

  // With the sparse ones, which the first of the layers may lack.
  [[nodiscard]] std::size_t InputsOf(std::size_t layer) const {
    return layer == 0 ? inputs_ : layers_[layer].inputs;
  }
  [[nodiscard]] std::size_t OffsetOf(std::size_t layer, std::size_t input, std::size_t unit) const;
  [[nodiscard]] const Embedding& embedding() const { return embedding_; }
  [[nodiscard]] const SparseLayer& sparse() const { return sparse_; }

  [[nodiscard]] std::span<const Layer> layers() const { return layers_; }
  [[nodiscard]] Outputs& outputs() { return outputs_; }
  [[nodiscard]] const Outputs& outputs() const { return outputs_; }

  // Floats in a flat buffer. Those that only pad a panel are zero, and training keeps them so.
  [[nodiscard]] std::size_t BufferSize() const { return buffer_size_; }
  [[nodiscard]] std::size_t WeightCount() const;

  // In a buffer of at least that size. The embedding is left at zero.
  [[nodiscard]] Floats RandomParameters(std::uint64_t seed, std::size_t size = 0) const;

  // Multiplies the sums of each output unit by its factor.
  void ScaleOutputs(std::span<const float> factors, Floats& parameters) const;

  // About how many multiplications its forward pass takes.
  [[nodiscard]] std::size_t WorkForRow() const;

  // How many of the team's threads it pays to use on this many rows.
  [[nodiscard]] std::size_t ThreadsFor(std::size_t rows, const Team& team) const;

  // Adds the sparse layer's part to the first layer's sums of some rows, from that unit on.
  void AddSparse(const Floats& parameters, const Inputs& inputs,
                 std::span<const std::uint32_t> rows, std::size_t unit, kernels::View sums) const;

  // Runs some rows forward, in blocks and on several threads, and hands the last layer's sums to
  // `use`, with the place of the block among those rows. A block goes through each member in turn.
  // Throws Interrupted if cancelled.
  using UseSums = std::function<void(std::size_t first, std::span<const std::uint32_t> rows,
                                     kernels::View sums)>;
  void Forward(std::span<const Floats> members, const Inputs& inputs,
               std::span<const std::uint32_t> all, Team& team, const UseSums& use) const;

  // The weighted mean loss of some examples, without dropout or penalty.
  [[nodiscard]] double MeanLoss(const Floats& parameters, const Examples& examples,
                                std::span<const std::uint32_t> rows, Team& team) const;

 private:
  // From the first of `values` to the last, which it returns.
  kernels::View ThroughLayers(const Floats& parameters, const Inputs& inputs,
                              std::span<const std::uint32_t> rows,
                              std::span<kernels::Panels> values) const;

  Embedding embedding_;
  std::size_t inputs_;
  Outputs outputs_;
  SparseLayer sparse_;
  std::vector<Layer> layers_;
  std::size_t buffer_size_ = 0;
};

}  // namespace lamella::net
