#include "net/graph/network.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/fail.h"
#include "kernels/dense.h"
#include "kernels/simd/subnormals.h"
#include "kernels/sparse.h"
#include "learner/learner.h"
#include "net/graph/plans.h"

namespace lamella::net {
namespace {

// Rows that go through all layers together: enough to reuse the weights, few enough to stay cached.
constexpr std::size_t kBlockRows = 96;
constexpr std::size_t kMostValuesInBlock = std::size_t{2} << 20;

// Below this many multiplications in a forward pass, a thread costs more than it saves.
constexpr std::size_t kWorkForThread = 1'000'000;

}  // namespace

Network::Network(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
                 Embedding embedding)
    : inputs_(inputs),
      usual_(options.activation.value_or(Activation::kRelu)),
      blueprint_(BlueprintOf(options)),
      embedding_(std::move(embedding)),
      outputs_(inputs, targets, options, OutputActivationOf(blueprint_.layers.back())) {
  Build();
}

void Network::Build() {
  graph_ = Graph::Of(blueprint_, inputs_, embedding_, outputs_.Units(), usual_);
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

Activation Network::ActivationOf(std::size_t layer) const {
  const Layer& own = graph_.layers[layer];
  if (own.kind == Layer::Kind::kPool) return Activation::kLinear;
  return own.defers ? graph_.layers[own.readers[0]].activation : own.activation;
}

std::vector<std::size_t> Network::WeightedLayers() const {
  std::vector<std::size_t> some;
  for (std::size_t i = 0; i <= last(); ++i) {
    if (graph_.layers[i].HasWeights()) some.push_back(i);
  }
  return some;
}

std::vector<std::size_t> Network::SourcesOf(std::size_t layer) const {
  const std::size_t first = graph_.layers[layer].links[0].from;
  if (first > 0 && !graph_.layers[first].plan) return SourcesOf(first);
  std::vector<std::size_t> sources;
  for (const Layer::Link& link : graph_.layers[layer].links) sources.push_back(link.from);
  return sources;
}

std::size_t Network::WeightCount() const {
  std::size_t count = 0;
  for (const auto& column : embedding_.columns()) count += column.entries * embedding_.width();
  for (const std::size_t i : WeightedLayers()) {
    count += (PlanOf(i).tie.empty() ? InputsOf(i) + 1 : 1) * graph_.layers[i].shape.channels;
  }
  return count;
}

std::size_t Network::OffsetOf(std::size_t layer, std::size_t input, std::size_t unit) const {
  const std::size_t dense = graph_.inputs - sparse().inputs;
  if (layer == 1 && sparse().inputs > 0 && input >= dense) {
    return sparse().OffsetOf(input - dense) + unit;
  }
  if (graph_.layers[layer].transposed) std::swap(input, unit);
  const Weights& weights = graph_.weights[graph_.layers[layer].weights];
  return weights.offset + kernels::OffsetIn(kernels::StrideFor(weights.inputs), input, unit);
}

bool Network::CanScaleOutputs() const {
  const Layer& output = graph_.layers.back();
  return output.kind == Layer::Kind::kDense && output.learns &&
         graph_.weights[output.weights].users.size() == 1;
}

void Network::ScaleOutputs(std::span<const float> factors, Floats& parameters) const {
  for (std::size_t unit = 0; unit < factors.size(); ++unit) {
    parameters[graph_.layers.back().biases + unit] *= factors[unit];
    for (std::size_t input = 0; input < InputsOf(last()); ++input) {
      parameters[OffsetOf(last(), input, unit)] *= factors[unit];
    }
  }
}

// A row's sparse inputs are few, but they come from all over memory.
std::size_t Network::WorkForRow() const {
  std::size_t work = std::min<std::size_t>(sparse().inputs, 512) * sparse().stride;
  for (const Layer& layer : layers().subspan(1)) {
    work += layer.rows * kernels::Padded(layer.cols()) * (kernels::Padded(layer.field.size()) + 2);
  }
  return work;
}

std::size_t Network::WideValues() const {
  std::size_t values = graph_.layers[0].cols();
  for (const Layer& layer : layers().subspan(1)) {
    if (layer.kind != Layer::Kind::kDense) values += layer.rows * kernels::Padded(layer.cols());
  }
  return values;
}

std::size_t Network::ThreadsFor(std::size_t rows, const ThreadPool& pool) const {
  return std::clamp<std::size_t>(rows * WorkForRow() / kWorkForThread, 1, pool.size());
}

void Network::AddSparse(const Floats& parameters, const Inputs& inputs,
                        std::span<const std::uint32_t> rows, std::size_t unit,
                        kernels::View sums) const {
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const std::size_t first = inputs.sparse_starts[rows[r]];
    kernels::AddSparseProduct(
        std::span(inputs.sparse_indices).subspan(first, inputs.sparse_starts[rows[r] + 1] - first),
        inputs.sparse_values.data() + first, &parameters[sparse().offset + unit], sparse().stride,
        sums.Rows(r, 1));
  }
}

void Network::ThroughLayers(const Floats& parameters, const Inputs& inputs,
                            std::span<const std::uint32_t> rows, Pass& pass, Sheets& values,
                            Sheets* slopes) const {
  const IndexRange all{0, rows.size()};
  for (std::size_t i = 1; i <= last(); ++i) {
    const Layer& layer = graph_.layers[i];
    const kernels::View out = values.Of(i, all);
    const Units units{.biases = parameters.data() + layer.biases,
                      .activation = layer.activation,
                      .slopes = slopes != nullptr ? slopes->Of(i, all) : kernels::View()};
    const bool partial = i == 1 && sparse().inputs > 0;
    pass.Forward(i, parameters.data(), values, all, partial ? Units{units.biases} : units, out);
    if (!partial) continue;
    AddSparse(parameters, inputs, rows, 0, out);
    kernels::Activate(layer.activation, {}, out, units.slopes);
  }
}

void Network::Forward(std::span<const Floats> members, const Inputs& inputs,
                      std::span<const std::uint32_t> all, ThreadPool& pool,
                      const UseBlock& use) const {
  const std::size_t count = all.size();
  const std::size_t block =
      std::min(count, std::clamp<std::size_t>(kMostValuesInBlock / WideValues(), 6, kBlockRows));
  std::atomic<std::size_t> next = 0;
  pool.Run(ThreadsFor((count - block) * members.size(), pool), [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    Sheets values(graph_, block);
    Pass pass(graph_);
    const std::size_t stride = members.size() > 1 ? block : 0;
    std::vector<kernels::EmbeddingIndex> places(block + stride * embedding_.columns().size());
    for (std::size_t first = 0; (first = next.fetch_add(block)) < count;) {
      if (thread == 0 && pool.control().Cancelled()) {
        next = count;
        throw Interrupted();
      }
      const auto rows = all.subspan(first, std::min(block, count - first));
      const kernels::View expanded = values.Of(0, {0, rows.size()});
      embedding_.Expand(members[0], inputs, rows, expanded, places.data(), stride);
      for (const Floats& parameters : members) {
        if (&parameters != members.data()) {
          embedding_.ExpandAgain(parameters, expanded, places.data(), stride);
        }
        ThroughLayers(parameters, inputs, rows, pass, values);
        use(first, rows, values);
      }
    }
  });
}

std::vector<float> Network::Activations(const Floats& parameters, const Inputs& inputs,
                                        std::span<const std::uint32_t> rows, std::size_t layer,
                                        ThreadPool& pool) const {
  const std::size_t units = graph_.layers[layer].shape.size();
  std::vector<float> all(rows.size() * units);
  Forward({&parameters, 1}, inputs, rows, pool,
          [&](std::size_t first, std::span<const std::uint32_t> block, Sheets& values) {
            const kernels::View own = values.Of(layer, {0, block.size()});
            if (layer == last()) outputs_.Respond(own);
            if (graph_.layers[layer].defers) kernels::Activate(ActivationOf(layer), {}, own, {});
            float* out = &all[first * units];
            for (std::size_t r = 0; r < own.rows; ++r) {
              for (std::size_t k = 0; k < own.cols; ++k) *out++ = own(r, k);
            }
          });
  return all;
}

void Network::Logits(const Floats& parameters, const Inputs& inputs,
                     std::span<const std::uint32_t> all, ThreadPool& pool,
                     const UseLogits& use) const {
  Forward({&parameters, 1}, inputs, all, pool,
          [&](std::size_t first, std::span<const std::uint32_t> block, Sheets& values) {
            use(first, SumsIn(values, block.size()));
          });
}

}  // namespace lamella::net
