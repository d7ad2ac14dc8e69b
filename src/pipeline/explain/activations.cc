#include "pipeline/explain/activations.h"

#include <algorithm>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"

namespace lamella {
namespace {

std::size_t LayerNamed(std::span<const LayerInfo> layers, const std::string& name) {
  const auto hidden = layers.subspan(1, layers.size() - 2);
  auto found = std::ranges::find(layers.subspan(1), name, &LayerInfo::name);
  if (found == layers.end() && !hidden.empty()) {
    const auto size = [](const LayerInfo& layer) { return layer.shape.size(); };
    if (name == "last") found = hidden.end() - 1;
    if (name == "narrowest") found = std::ranges::min_element(hidden, {}, size);
  }
  if (found != layers.end()) return found - layers.begin();
  const std::vector<std::string> names = Mapped(layers.subspan(1), &LayerInfo::name);
  Fail<UsageError>("the net has no layer {}; it has {}", Quoted(name), QuotedList(names));
}

}  // namespace

Activations::Activations(const ModelImpl& model, std::span<const std::string> layers)
    : net_(model.Components()[0].model) {
  if (layers.empty()) return;
  const std::vector<LayerInfo> all = net_.predictor->Require<HasLayers>().Layers();
  for (const std::string& name : layers) {
    const std::size_t layer = LayerNamed(all, name);
    if (std::ranges::count(layers_, layer) > 0) continue;
    layers_.push_back(layer);
    for (std::size_t unit = 1; unit <= all[layer].shape.size(); ++unit) {
      names_.push_back(fmt::format("{}_{}", all[layer].name, unit));
    }
  }
}

std::vector<double> Activations::At(const Table& table, ThreadPool& pool,
                                    EncodingWarnings& warnings) const {
  std::vector<double> values(table.rows() * names_.size());
  if (values.empty()) return values;
  const Inputs inputs = net_.preprocessor.EncodeInputs(table, Rows::AllOf(table), pool, warnings);
  for (std::size_t first = 0; const std::size_t layer : layers_) {
    const std::vector<float> own =
        net_.predictor->Require<HasLayers>().Activations(inputs, layer, pool);
    const std::size_t units = own.size() / table.rows();
    for (std::size_t row = 0; row < table.rows(); ++row) {
      std::copy_n(&own[row * units], units, &values[row * names_.size() + first]);
    }
    first += units;
  }
  return values;
}

}  // namespace lamella
