#include "net/layers/layer.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace lamella::net {

void Layer::ParameterGradient(const Batch& /*batch*/,
                              std::span<AffineGradient> /*gradients*/) const {
  throw std::logic_error("a layer with parameters does not override ParameterGradient");
}

void Layer::Initialize(Random& random, double range, Floats& parameters) const {
  const auto draw = [&] { return static_cast<float>((2 * random.Uniform() - 1) * range); };
  for (const Affine& affine : affines) {
    affine.ForEachOwnWeight([&](std::size_t at) { parameters[at] = draw(); });
    for (std::size_t i = 0; i < affine.FanOut(); ++i) parameters[affine.BiasOffset(i)] = draw();
  }
}

std::vector<ParameterTensor> Layer::ParameterTensors() const {
  std::vector<ParameterTensor> tensors;
  for (const Affine& affine : affines) {
    if (affine.name.empty()) continue;
    const auto bias = [&](std::size_t unit, std::size_t) { return affine.BiasOffset(unit); };
    const auto weight = [&](std::size_t unit, std::size_t input) {
      return affine.OffsetOf(input, unit);
    };
    if (!affine.tied && affine.inputs > 0) {
      tensors.push_back({affine.name + ".weight",
                         {affine.FanOut(), affine.FanIn()},
                         weight,
                         affine.unit_order.empty() ? kernels::kPanel : 1});
    }
    tensors.push_back({affine.name + (affine.inputs > 0 ? ".bias" : ""), {affine.FanOut()}, bias});
  }
  return tensors;
}

std::size_t Layer::SliceSize() const {
  return std::bit_floor(std::clamp<std::size_t>(256 / rows, 1, 16));
}

ops::Value LowerActivation(kernels::Activation activation, ops::Value x) {
  using enum kernels::Activation;
  switch (activation) {
    case kRelu:
      return ops::Apply(ops::Kind::kRelu, {x});
    case kSigmoid:
      return Sigmoid(x);
    case kTanh:
      return Tanh(x);
    case kSilu:
      return x * Sigmoid(x);
    case kThreshold:
      return Less(0.0, x);
    case kLinear:
      break;
  }
  return x;
}

}  // namespace lamella::net
