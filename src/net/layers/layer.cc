#include "net/layers/layer.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

namespace lamella::net {

ParameterTensor VectorAt(std::string name, std::size_t size, std::size_t first) {
  return {std::move(name), {size}, [first](std::size_t row, std::size_t) { return first + row; }};
}

void Layer::ParameterGradient(const Batch& /*batch*/,
                              std::span<AffineGradient> /*gradients*/) const {
  throw std::logic_error("a layer with parameters does not override ParameterGradient");
}

void Layer::Initialize(Random& random, double range, Floats& parameters) const {
  const auto draw = [&] { return static_cast<float>((2 * random.Uniform() - 1) * range); };
  for (const Affine& affine : affines) {
    affine.ForEachOwnWeight([&](std::size_t at) { parameters[at] = draw(); });
    std::generate_n(&parameters[affine.biases], affine.units, draw);
  }
}

std::vector<ParameterTensor> Layer::ParameterTensors() const {
  std::vector<ParameterTensor> tensors;
  for (const Affine& affine : affines) {
    const auto weight = [&](std::size_t unit, std::size_t input) {
      return affine.OffsetOf(input, unit);
    };
    if (!affine.tied && affine.inputs > 0) {
      tensors.push_back(
          {affine.name + ".weight", {affine.units, affine.FanIn()}, weight, kernels::kPanel});
    }
    tensors.push_back(VectorAt(affine.name + ".bias", affine.units, affine.biases));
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
