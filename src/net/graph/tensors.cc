#include "net/graph/tensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/append.h"
#include "base/fail.h"

namespace lamella::net {
namespace {

constexpr const char* kRangesName = "net.output_ranges";
constexpr const char* kKnotsName = "net.embedding.knots";
constexpr const char* kKnotEndsName = "net.embedding.knot_ends";

// The names of one breed's tensors.
struct TensorNames {
  std::string_view prefix;

  [[nodiscard]] std::string Weights(std::size_t layer) const {
    return fmt::format("{}.{}.weight", prefix, layer);
  }
  [[nodiscard]] std::string Biases(std::size_t layer) const {
    return fmt::format("{}.{}.bias", prefix, layer);
  }
  [[nodiscard]] std::string Tables() const { return fmt::format("{}.embedding.tables", prefix); }
};

constexpr std::array kNames = {TensorNames{"net"}, TensorNames{"net.smooth"}};

std::size_t EntriesOf(const Embedding& embedding) {
  std::size_t entries = 0;
  for (const Embedding::Column& column : embedding.columns()) entries += column.entries;
  return entries;
}

Knots KnotsFrom(const Tensors& tensors) {
  const std::vector<float>& all = ValuesOf<float>(tensors, kKnotsName);
  Knots knots;
  std::uint32_t begin = 0;
  for (const std::uint32_t end : ValuesOf<std::uint32_t>(tensors, kKnotEndsName)) {
    if (end < begin || end > all.size()) Fail("the knots of a number lie outside their tensor");
    knots.emplace_back(all.begin() + std::exchange(begin, end), all.begin() + end);
  }
  return knots;
}

// Calls visit(place in its tensor, place in the flat buffer) for each of a layer's own weights. A
// member's are saved as units x inputs, the way PyTorch's Linear holds them.
template <class Visit>
void ForEachWeight(const Network& network, std::size_t layer, const Visit& visit) {
  if (!network.PlanOf(layer).tie.empty()) return;
  const std::size_t inputs = network.InputsOf(layer);
  const std::size_t units = network.layers()[layer].shape.channels;
  for (std::size_t first = 0; first < units; first += kernels::kPanel) {
    for (std::size_t input = 0; input < inputs; ++input) {
      const std::size_t own = network.OffsetOf(layer, input, first);
      for (std::size_t i = 0; i < std::min(kernels::kPanel, units - first); ++i) {
        visit((first + i) * inputs + input, own + i);
      }
    }
  }
}

void SaveKnots(const Knots& knots, Tensors& tensors) {
  std::vector<float> all;
  std::vector<std::uint32_t> ends;
  for (const std::vector<float>& own : knots) {
    Append(all, own);
    ends.push_back(static_cast<std::uint32_t>(all.size()));
  }
  tensors[kKnotsName] = VectorTensor(std::move(all));
  tensors[kKnotEndsName] = VectorTensor(std::move(ends));
}

void SaveMembers(const EnsembleGroup& breed, TensorNames names, Tensors& tensors) {
  const Network& network = breed.network;
  const std::size_t count = breed.members.size();
  for (std::size_t place = 0; const std::size_t index : network.WeightedLayers()) {
    const std::size_t units = network.layers()[index].shape.channels;
    const std::size_t inputs = network.InputsOf(index);
    const bool owns = network.PlanOf(index).tie.empty();
    std::vector<float> weights(owns ? count * units * inputs : 0);
    std::vector<float> biases;
    for (const Floats& parameters : breed.members) {
      const std::size_t first = biases.size() * inputs;
      ForEachWeight(network, index, [&](std::size_t saved, std::size_t own) {
        weights[first + saved] = parameters[own];
      });
      Append(biases, std::span(&parameters[network.layers()[index].biases], units));
    }
    if (owns) tensors[names.Weights(place)] = {{count, units, inputs}, std::move(weights)};
    tensors[names.Biases(place++)] = {{count, units}, std::move(biases)};
  }
  const Embedding& embedding = network.embedding();
  if (embedding.empty()) return;
  std::vector<float> tables;
  for (const Floats& parameters : breed.members) {
    for (const auto& [table, entries, sparse] : embedding.columns()) {
      Append(tables, std::span(&parameters[table], entries * embedding.width()));
    }
  }
  tensors[names.Tables()] = {{count, EntriesOf(embedding), embedding.width()}, std::move(tables)};
}

// The options give the sizes that training began with, and the biases those that it ended with.
Network AsItEnded(const EnsembleGroup& breed, const Tensors& tensors, TensorNames names) {
  Blueprint blueprint = breed.network.blueprint();
  for (std::size_t place = 0; LayerPlan & plan : blueprint.layers) {
    if (!plan.HasWeights()) continue;
    plan.units =
        std::ssize(ValuesOf<float>(tensors, names.Biases(place++))) / *breed.options.members;
  }
  return breed.network.Resized(std::move(blueprint));
}

void RestoreMembers(const Tensors& tensors, TensorNames names, EnsembleGroup& breed) {
  const Network& network = breed.network;
  const Embedding& embedding = network.embedding();
  const std::vector<std::size_t> layers = network.WeightedLayers();
  const auto count = static_cast<std::size_t>(*breed.options.members);

  // Nothing is allocated on the word of the settings alone.
  std::vector<std::span<const float>> weights;
  std::vector<std::span<const float>> biases;
  for (const std::size_t index : layers) {
    const std::size_t units = network.layers()[index].shape.channels;
    std::span<const float>& own = weights.emplace_back();
    if (network.PlanOf(index).tie.empty()) {
      own = ValuesOf<float>(tensors, names.Weights(biases.size()),
                            {count, units, network.InputsOf(index)});
    }
    biases.emplace_back(ValuesOf<float>(tensors, names.Biases(biases.size()), {count, units}));
  }
  std::span<const float> tables;
  if (!embedding.empty()) {
    tables =
        ValuesOf<float>(tensors, names.Tables(), {count, EntriesOf(embedding), embedding.width()});
  }

  const auto take = [](std::span<const float>& from, std::size_t size) {
    return std::exchange(from, from.subspan(size)).first(size);
  };
  while (breed.members.size() < count) {
    Floats& parameters = breed.members.emplace_back(network.BufferSize());
    for (const auto& [table, entries, sparse] : embedding.columns()) {
      std::ranges::copy(take(tables, entries * embedding.width()), &parameters[table]);
    }
    for (std::size_t place = 0; place < layers.size(); ++place) {
      const Layer& layer = network.layers()[layers[place]];
      const auto in =
          take(weights[place], weights[place].size() / (count + 1 - breed.members.size()));
      ForEachWeight(network, layers[place],
                    [&](std::size_t saved, std::size_t own) { parameters[own] = in[saved]; });
      std::ranges::copy(take(biases[place], layer.shape.channels), &parameters[layer.biases]);
    }
  }
}

}  // namespace

std::string NameOfWeights(std::size_t place) { return kNames[0].Weights(place); }

Tensors TensorsOf(std::span<const EnsembleGroup> breeds) {
  Tensors tensors;
  for (std::size_t i = 0; i < breeds.size(); ++i) SaveMembers(breeds[i], kNames.at(i), tensors);
  const Network& network = breeds[0].network;
  if (!network.embedding().empty()) SaveKnots(network.embedding().knots(), tensors);
  tensors[kRangesName] = network.outputs().Ranges();
  return tensors;
}

std::vector<EnsembleGroup> RestoreGroups(const InputShape& inputs, const OutputSpecs& targets,
                                         const Options& options, const Tensors& tensors) {
  if (!options.members || !options.embedding || !options.twins ||
      (options.net.empty() && (!options.hidden || (*options.twins && !options.smooth_hidden)))) {
    Fail("its options leave the net's shape open");
  }
  std::vector<EnsembleGroup> breeds =
      MakeGroups(options, inputs, targets, *options.embedding > 0 ? KnotsFrom(tensors) : Knots());

  for (std::size_t i = 0; i < breeds.size(); ++i) {
    if (options.HasStages()) breeds[i].network = AsItEnded(breeds[i], tensors, kNames.at(i));
    RestoreMembers(tensors, kNames.at(i), breeds[i]);
    breeds[i].network.outputs().SetRanges(tensors, kRangesName);
  }
  return breeds;
}

}  // namespace lamella::net
