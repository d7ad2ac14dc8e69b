#include "net/network.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/random.h"
#include "kernels/cpu.h"
#include "kernels/dense.h"
#include "kernels/sparse.h"
#include "learner/learner.h"

namespace lamella::net {
namespace {

// Up to this many sparse inputs are spelled out, and so get exactly the steps of dense ones.
constexpr std::size_t kMostSpelledOut = 1024;

// Rows that go through all layers together: enough to reuse the weights, few enough to stay cached.
constexpr std::size_t kBlockRows = 96;

// Below this many multiplications in a forward pass, a thread costs more than it saves.
constexpr std::size_t kWorkForThread = 1'000'000;

}  // namespace

Network::Network(const InputShape& inputs, const TargetShape& targets, const Options& options,
                 Embedding embedding)
    : embedding_(std::move(embedding)),
      inputs_(embedding_.empty() ? inputs.Width() : embedding_.outputs() + inputs.sparse),
      outputs_(targets, options),
      buffer_size_(embedding_.BufferSize()) {
  if (inputs.sparse > kMostSpelledOut) sparse_.inputs = inputs.sparse;
  // With no dense input, it gets one that is always zero.
  std::size_t width = std::max<std::size_t>(inputs_ - sparse_.inputs, 1);
  const auto add = [&](std::size_t units, Activation activation) {
    const std::size_t biases = buffer_size_ + kernels::PanelsIn(units) * kernels::StrideFor(width);
    layers_.push_back({width, units, activation, buffer_size_, biases});
    buffer_size_ = biases + kernels::Padded(units);
    width = units;
  };
  for (const std::size_t units : *options.hidden) add(units, options.activation);
  add(outputs_.Units(), Activation::kLinear);
  sparse_.stride = kernels::Padded(layers_[0].units);
  sparse_.weights = buffer_size_;
  buffer_size_ += sparse_.inputs * sparse_.stride;
  if (WeightCount() > kMostWeights) {
    Fail("a net with {} inputs would have {} weights, and the limit is {}; use a smaller --hidden",
         inputs_, WeightCount(), kMostWeights);
  }
}

std::size_t Network::WeightCount() const {
  std::size_t count = 0;
  for (const auto& column : embedding_.columns()) count += column.entries * embedding_.width();
  for (std::size_t i = 0; i < layers_.size(); ++i) count += (InputsOf(i) + 1) * layers_[i].units;
  return count;
}

std::size_t Network::OffsetOf(std::size_t layer, std::size_t input, std::size_t unit) const {
  const std::size_t dense = inputs_ - sparse_.inputs;
  if (layer == 0 && input >= dense) return sparse_.OffsetOf(input - dense) + unit;
  return layers_[layer].weights +
         kernels::OffsetIn(kernels::StrideFor(layers_[layer].inputs), input, unit);
}

// Weights and biases are uniform. Squashing units take Glorot and Bengio's range, which keeps the
// variance of signals level in both directions; the others take 1 / sqrt(inputs), or twice that
// after an embedding, which starts small.
Floats Network::RandomParameters(std::uint64_t seed, std::size_t size) const {
  Floats parameters(std::max(size, buffer_size_));
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    const Layer& layer = layers_[index];
    const Activation hidden = layers_.front().activation;
    const bool squashes = hidden == Activation::kSigmoid || hidden == Activation::kTanh;
    const double range = squashes
                             ? std::sqrt(6 / static_cast<double>(InputsOf(index) + layer.units))
                             : std::sqrt(1 / static_cast<double>(InputsOf(index)));
    const double gain = !embedding_.empty() && !squashes && index + 1 < layers_.size() ? 2 : 1;
    Random random(seed, Purpose::kWeights, index);
    const auto draw = [&] { return static_cast<float>((2 * random.Uniform() - 1) * range * gain); };
    for (std::size_t input = 0; input < InputsOf(index); ++input) {
      for (std::size_t unit = 0; unit < layer.units; ++unit) {
        parameters[OffsetOf(index, input, unit)] = draw();
      }
    }
    std::generate_n(&parameters[layer.biases], layer.units, draw);
  }
  return parameters;
}

void Network::ScaleOutputs(std::span<const float> factors, Floats& parameters) const {
  const std::size_t last = layers_.size() - 1;
  for (std::size_t unit = 0; unit < factors.size(); ++unit) {
    parameters[layers_[last].biases + unit] *= factors[unit];
    for (std::size_t input = 0; input < InputsOf(last); ++input) {
      parameters[OffsetOf(last, input, unit)] *= factors[unit];
    }
  }
}

// A row's sparse inputs are few, but they come from all over memory.
std::size_t Network::WorkForRow() const {
  return sparse_.weights - embedding_.BufferSize() +
         std::min<std::size_t>(sparse_.inputs, 512) * sparse_.stride;
}

std::size_t Network::ThreadsFor(std::size_t rows, const Team& team) const {
  return std::clamp<std::size_t>(rows * WorkForRow() / kWorkForThread, 1, team.size());
}

void Network::AddSparse(const Floats& parameters, const Inputs& inputs,
                        std::span<const std::uint32_t> rows, std::size_t unit,
                        kernels::View sums) const {
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const std::size_t first = inputs.sparse_starts[rows[r]];
    kernels::AddLines(
        std::span(inputs.sparse_indices).subspan(first, inputs.sparse_starts[rows[r] + 1] - first),
        inputs.sparse_values.data() + first, &parameters[sparse_.weights + unit], sparse_.stride,
        sums.Rows(r, 1));
  }
}

kernels::View Network::ThroughLayers(const Floats& parameters, const Inputs& inputs,
                                     std::span<const std::uint32_t> rows,
                                     std::span<kernels::Panels> values) const {
  const auto at = [&](std::size_t depth) { return values[depth].view().Rows(0, rows.size()); };
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const Layer& layer = layers_[i];
    const bool partial = i == 0 && sparse_.inputs > 0;
    kernels::Forward(at(i), layer.WeightsIn(parameters.data()), &parameters[layer.biases],
                     partial ? Activation::kLinear : layer.activation, at(i + 1));
    if (!partial) continue;
    AddSparse(parameters, inputs, rows, 0, at(1));
    kernels::Activate(layer.activation, {}, at(1), {});
  }
  return at(layers_.size());
}

void Network::Forward(std::span<const Floats> members, const Inputs& inputs,
                      std::span<const std::uint32_t> all, Team& team, const UseSums& use) const {
  const std::size_t count = all.size();
  const std::size_t block = std::min(kBlockRows, count);
  std::atomic<std::size_t> next = 0;
  team.Run(ThreadsFor((count - block) * members.size(), team), [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    std::vector<kernels::Panels> values;
    values.emplace_back(block, layers_.front().inputs);
    for (const Layer& layer : layers_) values.emplace_back(block, layer.units);
    const std::size_t stride = members.size() > 1 ? block : 0;
    std::vector<kernels::Place> places(block + stride * embedding_.columns().size());
    for (std::size_t first = 0; (first = next.fetch_add(block)) < count;) {
      if (thread == 0 && team.control().Cancelled()) {
        next = count;
        throw Interrupted();
      }
      const auto rows = all.subspan(first, std::min(block, count - first));
      const kernels::View expanded = values.front().view().Rows(0, rows.size());
      embedding_.Expand(members[0], inputs, rows, expanded, places.data(), stride);
      for (const Floats& parameters : members) {
        if (&parameters != members.data()) {
          embedding_.ExpandAgain(parameters, expanded, places.data(), stride);
        }
        use(first, rows, ThroughLayers(parameters, inputs, rows, values));
      }
    }
  });
}

double Network::MeanLoss(const Floats& parameters, const Examples& examples,
                         std::span<const std::uint32_t> rows, Team& team) const {
  std::vector<float> losses(rows.size());
  Forward({&parameters, 1}, examples.inputs, rows, team,
          [&](std::size_t first, std::span<const std::uint32_t> block, kernels::View sums) {
            outputs_.Differentiate(sums, examples, block, 1, std::span(losses).subspan(first));
          });
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(rows.size());
}

}  // namespace lamella::net
