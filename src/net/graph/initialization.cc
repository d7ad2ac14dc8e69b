#include "net/graph/initialization.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"

namespace lamella::net {
namespace {

// Sigmoid and tanh units take the Glorot uniform range, which preserves the variance of signals in
// both directions. Other units take 1 / sqrt(fan-in), or twice that after an embedding, whose
// values start small. A linear layer follows the activation of the layer `first`.
double DefaultRange(const Network& network, std::size_t index, std::size_t first) {
  const Affine& affine = network.layer(index).affines[0];
  const Activation activation =
      network.ActivationOf(network.ActivationOf(index) == Activation::kLinear ? first : index);
  const auto inputs = static_cast<double>(std::max<std::size_t>(affine.FanIn(), 1));
  if (activation == Activation::kSigmoid || activation == Activation::kTanh) {
    return std::sqrt(6 / (inputs + static_cast<double>(affine.units)));
  }
  return std::sqrt(1 / inputs) * (!network.embedding().empty() && index < network.last() ? 2 : 1);
}

// Calls visit(offset, value) for each value of a plan's `weights` or `mask`.
template <class Visit>
void ForEachGiven(const Affine& affine, const LayerPlan::Rows& rows, const Visit& visit) {
  for (std::size_t unit = 0; unit < rows.size(); ++unit) {
    for (std::size_t input = 0; input < rows[unit].size(); ++input) {
      visit(affine.OffsetOf(input, unit), rows[unit][input]);
    }
  }
}

void ApplyMasks(const Network& network, Floats& buffer) {
  for (const std::size_t index : network.WeightedLayers()) {
    ForEachGiven(network.layer(index).affines[0], network.PlanOf(index).mask,
                 [&](std::size_t at, float keep) { buffer[at] *= keep; });
  }
}

}  // namespace

Floats InitialParameters(const Network& network, std::uint64_t seed, std::optional<double> range,
                         std::size_t size) {
  Floats parameters(std::max(size, network.BufferSize()));
  const std::vector<std::size_t> weighted = network.WeightedLayers();
  for (std::size_t stream = 0; const std::size_t index : weighted) {
    Random random(seed, Purpose::kWeights, stream++);
    network.layer(index).Initialize(
        random, range.value_or(DefaultRange(network, index, weighted[0])), parameters);
    const LayerPlan& plan = network.PlanOf(index);
    const Affine& affine = network.layer(index).affines[0];
    if (!plan.weights.empty()) std::fill_n(&parameters[affine.biases], affine.units, 0);
    std::ranges::copy(plan.biases, &parameters[affine.biases]);
    ForEachGiven(affine, plan.weights,
                 [&](std::size_t at, float weight) { parameters[at] = weight; });
  }
  ApplyMasks(network, parameters);
  return parameters;
}

Floats MaskOf(const Network& network, std::size_t size, const Floats* pruned) {
  const auto masked = [](const LayerPlan& plan) { return !plan.mask.empty(); };
  if (pruned == nullptr && std::ranges::none_of(network.blueprint().layers, masked)) return {};
  Floats mask(size);
  std::ranges::fill(mask, 1);
  if (pruned != nullptr) {
    ForEachTrainableWeight(network, [&](std::size_t at) { mask[at] = (*pruned)[at] == 0 ? 0 : 1; });
  }
  ApplyMasks(network, mask);
  return mask;
}

}  // namespace lamella::net
