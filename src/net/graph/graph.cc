#include "net/graph/graph.h"

#include <functional>
#include <utility>

#include "base/append.h"
#include "kernels/spatial.h"
#include "net/layers/dense.h"

namespace lamella::net {
namespace {

using kernels::View;

class InputLayer final : public Layer {
 public:
  void Forward(const Batch&, const Epilogue&, View) const override {}
  void AddInputGradient(const Batch&, std::size_t, View) const override {}
  [[nodiscard]] ops::Value Lower(const Lowering&, ops::Value&) const override { return {}; }
};

}  // namespace

Layer& Graph::AddInput(const MapShape& shape) {
  Layer& input = Add(std::make_unique<InputLayer>());
  input.shape = shape;
  return input;
}

Layer& Graph::Add(std::unique_ptr<Layer> layer) {
  layer->index = layers.size();
  layer->needs_deltas |= layer->learns;
  for (const std::size_t source : layer->sources) {
    std::vector<std::size_t>& readers = layers[source]->readers;
    if (readers.empty() || readers.back() != layer->index) readers.push_back(layer->index);
    layer->needs_deltas |= layers[source]->needs_deltas;
  }
  return *layers.emplace_back(std::move(layer));
}

std::size_t Graph::Reserve(std::size_t floats) {
  return std::exchange(buffer_size, buffer_size + floats);
}

Affine Graph::ReserveAffine(std::string name, std::size_t fan_in, std::size_t units, bool tied) {
  const bool has_matrix = !tied && fan_in > 0;
  return {
      .name = std::move(name),
      .inputs = fan_in,
      .units = units,
      .weights = Reserve(has_matrix ? kernels::PanelsIn(units) * kernels::StrideFor(fan_in) : 0),
      .biases = Reserve(kernels::Padded(units)),
      .tied = tied};
}

std::vector<ParameterTensor> Graph::ParameterTensors() const {
  std::vector<ParameterTensor> tensors;
  for (const auto& layer : layers) Append(tensors, layer->ParameterTensors());
  Append(tensors, other_tensors);
  return tensors;
}

LayerBuffers Graph::Buffers(std::size_t examples, bool with_input) const {
  LayerBuffers buffers;
  for (const auto& layer : layers) {
    buffers.Add(examples, layer->rows, with_input || layer->index > 0 ? layer->cols() : 0);
  }
  return buffers;
}

void Graph::Forward(const Batch& batch) const {
  for (std::size_t i = 1; i < layers.size(); ++i) {
    const View derivatives = batch.deltas != nullptr ? batch.Deltas(i) : View();
    layers[i]->Forward(batch, {layers[i]->activation, {}, derivatives}, batch.Values(i));
  }
}

ops::Value Graph::Lower(const Floats& parameters, ops::Value input,
                        std::span<ops::Value> states) const {
  std::vector<ops::Value> values = {input};
  std::vector<std::function<void(ops::Value)>> deferred;
  for (std::size_t i = 1; i < layers.size(); ++i) {
    const ops::Value linear = layers[i]->Lower({parameters, values, deferred}, states[i]);
    values.push_back(LowerActivation(layers[i]->activation, linear));
  }
  for (const auto& finish : deferred) finish(values.back());
  return values.back();
}

void Graph::FindDeltas(std::size_t index, const Batch& batch, bool multiply) const {
  const Layer& layer = *layers[index];
  const Dense* dense = layers[layer.readers[0]]->AsDense();
  if (layer.readers.size() == 1 && dense != nullptr) {
    return dense->InputGradient(batch, multiply, batch.Deltas(index));
  }
  const std::size_t most = layer.rows > 1 ? layer.SliceSize() : batch.examples.size();
  batch.ForEachSlice(most, [&](const Batch& slice) {
    const View deltas = slice.Deltas(index);
    const View gradient =
        multiply ? ScratchView(batch.workspace.output_gradient, deltas.rows, deltas.cols) : deltas;
    kernels::Clear(gradient);
    for (const std::size_t reader : layer.readers) {
      layers[reader]->AddInputGradient(slice, index, gradient);
    }
    if (multiply) kernels::Combine(kernels::Combination::kMultiply, gradient, deltas);
  });
}

}  // namespace lamella::net
