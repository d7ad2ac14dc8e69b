#include "net/predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace lamella::net {
namespace {

// Weights are saved as units x inputs, the way PyTorch's Linear holds them.
std::string WeightsName(std::size_t layer) { return fmt::format("net.{}.weight", layer); }
std::string BiasesName(std::size_t layer) { return fmt::format("net.{}.bias", layer); }
constexpr const char* kRangesName = "net.output_ranges";

// Calls visit(place in its tensor, place in the flat buffer) for each weight of a layer.
template <class Visit>
void ForEachWeight(const Network& network, std::size_t layer, const Visit& visit) {
  const std::size_t inputs = network.InputsOf(layer);
  const std::size_t units = network.layers()[layer].units;
  for (std::size_t first = 0; first < units; first += kernels::kPanel) {
    for (std::size_t input = 0; input < inputs; ++input) {
      const std::size_t own = network.OffsetOf(layer, input, first);
      for (std::size_t i = 0; i < std::min(kernels::kPanel, units - first); ++i) {
        visit((first + i) * inputs + input, own + i);
      }
    }
  }
}

class NetPredictor : public Predictor {
 public:
  NetPredictor(Network network, Floats parameters)
      : network_(std::move(network)), parameters_(std::move(parameters)) {}

  std::vector<float> Predict(const Inputs& inputs, Team& team) const override {
    TargetShape targets;
    for (const Head& head : network_.outputs().heads()) targets.push_back(head.classes);
    const std::size_t width = OutputWidth(targets);
    std::vector<float> outputs(inputs.rows * width);
    network_.Forward(
        parameters_, inputs, inputs.rows, team,
        [&](std::size_t first, std::span<const std::uint32_t> /*rows*/, kernels::View sums) {
          network_.outputs().Predict(sums, &outputs[first * width]);
        });
    return outputs;
  }

  [[nodiscard]] std::string Describe() const override {
    std::string sizes = std::to_string(network_.InputsOf(0));
    for (const Layer& layer : network_.layers()) sizes += fmt::format("-{}", layer.units);
    return fmt::format("layers {}, {} weights", sizes, network_.WeightCount());
  }

  [[nodiscard]] Tensors Save() const override {
    Tensors tensors;
    for (std::size_t index = 0; index < network_.layers().size(); ++index) {
      const Layer& layer = network_.layers()[index];
      const std::size_t inputs = network_.InputsOf(index);
      std::vector<float> weights(layer.units * inputs);
      ForEachWeight(network_, index,
                    [&](std::size_t saved, std::size_t own) { weights[saved] = parameters_[own]; });
      tensors[WeightsName(index)] = {{layer.units, inputs}, std::move(weights)};
      const float* biases = &parameters_[layer.biases];
      tensors[BiasesName(index)] = VectorTensor(std::vector(biases, biases + layer.units));
    }
    std::vector<float> ranges;
    for (const Head& head : network_.outputs().heads()) {
      ranges.insert(ranges.end(), {head.offset, head.scale});
    }
    tensors[kRangesName] = {{ranges.size() / 2, 2}, std::move(ranges)};
    return tensors;
  }

 private:
  Network network_;
  Floats parameters_;
};

}  // namespace

std::unique_ptr<const Predictor> MakePredictor(Network network, Floats parameters) {
  return std::make_unique<NetPredictor>(std::move(network), std::move(parameters));
}

std::unique_ptr<const Predictor> RestorePredictor(Network network, const Tensors& tensors) {
  const std::span<const Layer> layers = network.layers();
  const auto weights_of = [&](std::size_t index) -> const std::vector<float>& {
    return ValuesOf<float>(tensors, WeightsName(index),
                           {layers[index].units, network.InputsOf(index)});
  };
  // Nothing is allocated on the word of the settings alone.
  for (std::size_t index = 0; index < layers.size(); ++index) weights_of(index);

  Floats parameters(network.BufferSize());
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Layer& layer = layers[index];
    const std::vector<float>& weights = weights_of(index);
    ForEachWeight(network, index,
                  [&](std::size_t saved, std::size_t own) { parameters[own] = weights[saved]; });
    std::ranges::copy(ValuesOf<float>(tensors, BiasesName(index), {layer.units}),
                      &parameters[layer.biases]);
  }
  const std::span<Head> heads = network.outputs().heads();
  const std::vector<float>& ranges = ValuesOf<float>(tensors, kRangesName, {heads.size(), 2});
  for (std::size_t target = 0; target < heads.size(); ++target) {
    heads[target].offset = ranges[2 * target];
    heads[target].scale = ranges[2 * target + 1];
  }
  return MakePredictor(std::move(network), std::move(parameters));
}

}  // namespace lamella::net
