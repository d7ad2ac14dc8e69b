#include "net/network.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/random.h"
#include "kernels/cpu.h"
#include "kernels/dense.h"

namespace lamella::net {
namespace {

constexpr std::size_t kMostWeights = 1'000'000'000;

// Rows that go through all layers together: enough to reuse the weights, few enough to stay cached.
constexpr std::size_t kBlockRows = 96;

// Below this many multiplications in a forward pass, a thread costs more than it saves.
constexpr std::size_t kWorkForThread = 1'000'000;

}  // namespace

Network::Network(std::size_t inputs, const TargetShape& targets, const Options& options)
    : outputs_(targets, options) {
  const auto add = [&](std::size_t units, Activation activation) {
    const std::size_t biases = buffer_size_ + kernels::PanelsIn(units) * kernels::StrideFor(inputs);
    layers_.push_back({inputs, units, activation, buffer_size_, biases});
    buffer_size_ = biases + kernels::Padded(units);
    inputs = units;
  };
  for (const std::size_t units : options.hidden) add(units, options.activation);
  add(outputs_.Units(), Activation::kLinear);
  if (WeightCount() > kMostWeights) {
    Fail("a net with {} inputs would have {} weights, and the limit is {}; use a smaller --hidden",
         layers_.front().inputs, WeightCount(), kMostWeights);
  }
}

std::size_t Network::WeightCount() const {
  std::size_t count = 0;
  for (const Layer& layer : layers_) count += (layer.inputs + 1) * layer.units;
  return count;
}

// Weights and biases are uniform. Squashing units take Glorot and Bengio's range, which keeps the
// variance of signals level in both directions; the others take 1 / sqrt(inputs).
Floats Network::RandomParameters(std::uint64_t seed) const {
  Floats parameters(buffer_size_);
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    const Layer& layer = layers_[index];
    const Activation hidden = layers_.front().activation;
    const bool squashes = hidden == Activation::kSigmoid || hidden == Activation::kTanh;
    const double range = squashes ? std::sqrt(6 / static_cast<double>(layer.inputs + layer.units))
                                  : std::sqrt(1 / static_cast<double>(layer.inputs));
    Random random(seed, Purpose::kWeights, index);
    const auto draw = [&] { return static_cast<float>((2 * random.Uniform() - 1) * range); };
    const kernels::View weights = layer.WeightsIn(parameters.data());
    for (std::size_t input = 0; input < layer.inputs; ++input) {
      for (std::size_t unit = 0; unit < layer.units; ++unit) weights(input, unit) = draw();
    }
    std::generate_n(&parameters[layer.biases], layer.units, draw);
  }
  return parameters;
}

std::size_t Network::ThreadsFor(std::size_t rows, const Team& team) const {
  return std::clamp<std::size_t>(rows * buffer_size_ / kWorkForThread, 1, team.size());
}

void Network::Forward(const Floats& parameters, const Inputs& inputs, std::size_t count, Team& team,
                      const UseSums& use) const {
  const std::size_t block = std::min(kBlockRows, count);
  std::atomic<std::size_t> next = 0;
  team.Run(ThreadsFor(count - block, team), [&](std::size_t member) {
    const kernels::FlushSubnormals flush;
    std::vector<kernels::Panels> values;
    values.emplace_back(block, layers_.front().inputs);
    for (const Layer& layer : layers_) values.emplace_back(block, layer.units);
    std::vector<std::uint32_t> rows;
    for (std::size_t first = 0; (first = next.fetch_add(block)) < count;) {
      if (member == 0 && team.control().Cancelled()) {
        next = count;
        throw Interrupted();
      }
      rows.resize(std::min(block, count - first));
      for (std::size_t r = 0; r < rows.size(); ++r) rows[r] = (first + r) * inputs.rows / count;
      const auto at = [&](std::size_t depth) { return values[depth].view().Rows(0, rows.size()); };
      inputs.Expand(rows, at(0));
      for (std::size_t i = 0; i < layers_.size(); ++i) {
        const Layer& layer = layers_[i];
        kernels::Forward(at(i), layer.WeightsIn(parameters.data()), &parameters[layer.biases],
                         layer.activation, at(i + 1));
      }
      use(first, rows, at(layers_.size()));
    }
  });
}

double Network::MeanLoss(const Floats& parameters, const Examples& examples, std::size_t count,
                         Team& team) const {
  std::vector<float> losses(count);
  Forward(parameters, examples.inputs, count, team,
          [&](std::size_t first, std::span<const std::uint32_t> rows, kernels::View sums) {
            outputs_.Differentiate(sums, examples, rows, 1, std::span(losses).subspan(first));
          });
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(count);
}

}  // namespace lamella::net
