#include "net/graph/start.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"

namespace lamella::net {
namespace {

// Squashing units take Glorot and Bengio's range, which keeps the variance of signals level in both
// directions; the others take 1 / sqrt(inputs), or twice that after an embedding, which starts
// small. A linear layer goes by the first one.
double UsualRange(const Network& network, std::size_t index, std::size_t first) {
  const Layer& layer = network.layers()[index];
  const Activation activation =
      network.ActivationOf(network.ActivationOf(index) == Activation::kLinear ? first : index);
  const auto inputs = static_cast<double>(network.InputsOf(index));
  if (activation == Activation::kSigmoid || activation == Activation::kTanh) {
    return std::sqrt(6 / (inputs + static_cast<double>(layer.shape.channels)));
  }
  return std::sqrt(1 / inputs) * (!network.embedding().empty() && index < network.last() ? 2 : 1);
}

// Calls visit(offset, value) for each value of some rows of a plan.
template <class Visit>
void ForEachGiven(const Network& network, std::size_t layer, const LayerPlan::Rows& rows,
                  const Visit& visit) {
  for (std::size_t unit = 0; unit < rows.size(); ++unit) {
    for (std::size_t input = 0; input < rows[unit].size(); ++input) {
      visit(network.OffsetOf(layer, input, unit), rows[unit][input]);
    }
  }
}

}  // namespace

Floats FirstParameters(const Network& network, std::uint64_t seed, std::optional<double> range,
                       std::size_t size) {
  Floats parameters(std::max(size, network.BufferSize()));
  const std::vector<std::size_t> weighted = network.WeightedLayers();
  for (std::size_t place = 0; const std::size_t index : weighted) {
    const LayerPlan& plan = network.PlanOf(index);
    const std::size_t units = network.layers()[index].shape.channels;
    const double most = range.value_or(UsualRange(network, index, weighted[0]));
    Random random(seed, Purpose::kWeights, place++);
    const auto draw = [&] { return static_cast<float>((2 * random.Uniform() - 1) * most); };
    for (std::size_t input = 0; plan.tie.empty() && input < network.InputsOf(index); ++input) {
      for (std::size_t unit = 0; unit < units; ++unit) {
        parameters[network.OffsetOf(index, input, unit)] = draw();
      }
    }
    float* const biases = &parameters[network.layers()[index].biases];
    if (plan.weights.empty()) std::generate_n(biases, units, draw);
    std::ranges::copy(plan.biases, biases);
    ForEachGiven(network, index, plan.weights,
                 [&](std::size_t at, float weight) { parameters[at] = weight; });
    ForEachGiven(network, index, plan.mask,
                 [&](std::size_t at, float link) { parameters[at] *= link; });
  }
  return parameters;
}

Floats MaskOf(const Network& network, std::size_t size, const Floats* pruned) {
  const auto masked = [](const LayerPlan& plan) { return !plan.mask.empty(); };
  if (pruned == nullptr && std::ranges::none_of(network.blueprint().layers, masked)) return {};
  Floats mask(size);
  std::ranges::fill(mask, 1);
  if (pruned != nullptr) {
    ForEachFreeWeight(network, [&](std::size_t at) { mask[at] = (*pruned)[at] == 0 ? 0 : 1; });
  }
  for (const std::size_t index : network.WeightedLayers()) {
    ForEachGiven(network, index, network.PlanOf(index).mask,
                 [&](std::size_t at, float link) { mask[at] *= link; });
  }
  return mask;
}

}  // namespace lamella::net
