#include "net/graph/network.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "kernels/dense.h"
#include "kernels/simd/subnormals.h"
#include "learner/learner.h"
#include "net/graph/blueprint_checks.h"
#include "net/graph/builder.h"

namespace lamella::net {
namespace {

// Prediction takes this many rows through all layers together: enough to reuse the weights, and few
// enough to stay in cache. Very wide nets take fewer.
constexpr std::size_t kBlockRows = 96;
constexpr std::size_t kMaxValuesInBlock = std::size_t{2} << 20;

// Below this many multiplications in a forward pass, a thread costs more than it saves.
constexpr std::size_t kWorkForThread = 1'000'000;

}  // namespace

Network::Network(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
                 Embedding embedding)
    : Architecture(
          {inputs, targets, options, OutputActivationOf(BlueprintOf(options).layers.back())}),
      inputs_(inputs),
      default_activation_(options.activation.value_or(Activation::kRelu)),
      blueprint_(BlueprintOf(options)),
      embedding_(std::move(embedding)) {
  Build();
}

void Network::Build() {
  graph_ =
      GraphBuilder::Build(blueprint_, inputs_, embedding_, outputs_.Units(), default_activation_);
  if (WeightCount() > kMaxWeights) {
    Fail("a net with {} inputs would have {} weights, and the limit is {}; use a smaller --hidden",
         graph_.inputs, WeightCount(), kMaxWeights);
  }
}

Network Network::Resized(Blueprint blueprint) const {
  Network other = *this;
  other.blueprint_ = std::move(blueprint);
  other.Build();
  return other;
}

Activation Network::ActivationOf(std::size_t index) const {
  const Layer& own = layer(index);
  if (own.defers_activation) return layer(own.readers[0]).activation;
  return index > 0 && layer(own.sources[0]).defers_activation ? Activation::kLinear
                                                              : own.activation;
}

std::vector<std::size_t> Network::WeightedLayers() const {
  std::vector<std::size_t> indices;
  for (const auto& own : graph_.layers) {
    if (own->HasWeights()) indices.push_back(own->index);
  }
  return indices;
}

std::vector<std::size_t> Network::SourcesOf(std::size_t index) const {
  const std::size_t first = layer(index).sources[0];
  return first > 0 && !layer(first).plan ? SourcesOf(first) : layer(index).sources;
}

std::size_t Network::WeightCount() const {
  std::size_t count = 0;
  for (const ParameterTensor& tensor : graph_.ParameterTensors()) {
    count += tensor.shape[0] * tensor.columns();
  }
  return count;
}

bool Network::CanScaleOutputs() const {
  const Layer& output = layer(last());
  return output.AsDense() != nullptr && output.learns && !output.affines[0].SharesWeights();
}

void Network::ScaleOutputs(std::span<const float> factors, Floats& parameters) const {
  const Affine& affine = layer(last()).affines[0];
  for (std::size_t unit = 0; unit < factors.size(); ++unit) {
    parameters[affine.biases + unit] *= factors[unit];
    for (std::size_t input = 0; input < affine.FanIn(); ++input) {
      parameters[affine.OffsetOf(input, unit)] *= factors[unit];
    }
  }
}

// A row has few sparse inputs, but their weights come from all over memory.
std::size_t Network::WorkForRow() const {
  std::size_t work = std::min<std::size_t>(sparse().inputs, 512) * sparse().stride;
  for (const auto& own : std::span(graph_.layers).subspan(1)) {
    work += own->rows * kernels::Padded(own->cols()) * (kernels::Padded(own->field.size()) + 2);
  }
  return work;
}

std::size_t Network::WideValues() const {
  std::size_t values = layer(0).cols();
  for (const auto& own : std::span(graph_.layers).subspan(1)) {
    if (own->AsDense() == nullptr) values += own->rows * kernels::Padded(own->cols());
  }
  return values;
}

std::size_t Network::ThreadsFor(std::size_t rows, const ThreadPool& pool) const {
  return std::clamp<std::size_t>(rows * WorkForRow() / kWorkForThread, 1, pool.size());
}

void Network::Forward(std::span<const Floats> members, const Inputs& inputs,
                      std::span<const std::uint32_t> all, ThreadPool& pool, const UseBlock& use,
                      bool with_deltas) const {
  const std::size_t count = all.size();
  const std::size_t block =
      std::min(count, std::clamp<std::size_t>(kMaxValuesInBlock / WideValues(), 6, kBlockRows));
  WorkQueue blocks(count == 0 ? 0 : RoundUp(count, block) / block);
  pool.Run(ThreadsFor((count - block) * members.size(), pool), [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    LayerBuffers values = graph_.Buffers(block);
    LayerBuffers deltas = with_deltas ? graph_.Buffers(block) : LayerBuffers();
    Workspace workspace;
    const std::size_t stride = members.size() > 1 ? block : 0;
    std::vector<kernels::EmbeddingIndex> indices(block + stride * embedding_.columns().size());
    blocks.Drain([&](std::size_t number) {
      if (thread == 0) pool.StopIfCancelled();
      const std::size_t first = number * block;
      const auto rows = all.subspan(first, std::min(block, count - first));
      const kernels::View expanded = values.Of(0, {0, rows.size()});
      embedding_.Expand(members[0], inputs, rows, expanded, indices.data(), stride);
      for (const Floats& parameters : members) {
        if (&parameters != members.data()) {
          embedding_.ExpandAgain(parameters, expanded, indices.data(), stride);
        }
        const Batch batch{parameters.data(), workspace, values, with_deltas ? &deltas : nullptr,
                          {0, rows.size()},  &inputs,   rows};
        graph_.Forward(batch);
        use(first, batch);
      }
    });
  });
}

std::vector<float> Network::Activations(const Floats& parameters, const Inputs& inputs,
                                        std::span<const std::uint32_t> rows, std::size_t index,
                                        ThreadPool& pool) const {
  const std::size_t units = layer(index).shape.size();
  std::vector<float> all(rows.size() * units);
  Forward({&parameters, 1}, inputs, rows, pool, [&](std::size_t first, const Batch& block) {
    const kernels::View own = block.Values(index);
    if (index == last()) outputs_.Activate(own);
    if (layer(index).defers_activation) kernels::Activate(ActivationOf(index), {}, own, {});
    // A feature map has several matrix rows for each example.
    CopyRows(own, first * layer(index).rows, all);
  });
  return all;
}

void Network::Logits(const Floats& parameters, const Inputs& inputs,
                     std::span<const std::uint32_t> all, ThreadPool& pool,
                     const UseLogits& use) const {
  Forward({&parameters, 1}, inputs, all, pool,
          [&](std::size_t first, const Batch& block) { use(first, block.Values(last())); });
}

}  // namespace lamella::net
