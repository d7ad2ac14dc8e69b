#include "net/predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/fail.h"

namespace lamella::net {
namespace {

// Each member's weights are saved as units x inputs, the way PyTorch's Linear holds them.
std::string WeightsName(std::size_t layer) { return fmt::format("net.{}.weight", layer); }
std::string BiasesName(std::size_t layer) { return fmt::format("net.{}.bias", layer); }
constexpr const char* kRangesName = "net.output_ranges";
constexpr const char* kTablesName = "net.embedding.tables";
constexpr const char* kKnotsName = "net.embedding.knots";
constexpr const char* kKnotEndsName = "net.embedding.knot_ends";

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
  NetPredictor(Network network, std::vector<Floats> members)
      : network_(std::move(network)), members_(std::move(members)) {}

  std::vector<float> Predict(const Inputs& inputs, Team& team) const override {
    TargetShape targets;
    for (const Head& head : network_.outputs().heads()) targets.push_back(head.classes);
    const std::size_t width = OutputWidth(targets);
    std::vector<std::uint32_t> all(inputs.rows);
    std::iota(all.begin(), all.end(), 0);
    std::vector<float> outputs(inputs.rows * width);
    kernels::Panels totals(members_.size() > 1 ? inputs.rows : 0, network_.outputs().Units());
    const auto count = static_cast<float>(members_.size());
    for (const Floats& parameters : members_) {
      network_.Forward(
          parameters, inputs, all, team,
          [&](std::size_t first, std::span<const std::uint32_t> /*rows*/, kernels::View sums) {
            if (members_.size() == 1) {
              return network_.outputs().Predict(sums, &outputs[first * width]);
            }
            const kernels::View mean = totals.view().Rows(first, sums.rows);
            for (std::size_t r = 0; r < sums.rows; ++r) {
              for (std::size_t k = 0; k < sums.cols; ++k) mean(r, k) += sums(r, k) / count;
            }
            if (&parameters == &members_.back()) {
              network_.outputs().Predict(mean, &outputs[first * width]);
            }
          });
    }
    return outputs;
  }

  [[nodiscard]] std::string Describe() const override {
    std::string sizes = std::to_string(network_.InputsOf(0));
    for (const Layer& layer : network_.layers()) sizes += fmt::format("-{}", layer.units);
    return fmt::format("{}layers {}, {} weights",
                       members_.size() > 1 ? fmt::format("{} nets with ", members_.size()) : "",
                       sizes, members_.size() * network_.WeightCount());
  }

  [[nodiscard]] Tensors Save() const override {
    Tensors tensors;
    for (std::size_t index = 0; index < network_.layers().size(); ++index) {
      SaveLayer(index, tensors);
    }
    if (!network_.embedding().empty()) SaveEmbedding(tensors);
    std::vector<float> ranges;
    for (const Head& head : network_.outputs().heads()) {
      ranges.insert(ranges.end(), {head.offset, head.scale});
    }
    tensors[kRangesName] = {{ranges.size() / 2, 2}, std::move(ranges)};
    return tensors;
  }

 private:
  void SaveLayer(std::size_t index, Tensors& tensors) const {
    const Layer& layer = network_.layers()[index];
    const std::size_t inputs = network_.InputsOf(index);
    std::vector<float> weights(members_.size() * layer.units * inputs);
    std::vector<float> biases;
    for (const Floats& parameters : members_) {
      float* const out = &weights[biases.size() * inputs];
      ForEachWeight(network_, index,
                    [&](std::size_t saved, std::size_t own) { out[saved] = parameters[own]; });
      Append(biases, std::span(&parameters[layer.biases], layer.units));
    }
    tensors[WeightsName(index)] = {{members_.size(), layer.units, inputs}, std::move(weights)};
    tensors[BiasesName(index)] = {{members_.size(), layer.units}, std::move(biases)};
  }

  void SaveEmbedding(Tensors& tensors) const {
    const Embedding& embedding = network_.embedding();
    std::vector<float> knots;
    std::vector<std::uint32_t> ends;
    for (const std::vector<float>& own : embedding.knots()) {
      Append(knots, own);
      ends.push_back(static_cast<std::uint32_t>(knots.size()));
    }
    std::vector<float> tables;
    for (const Floats& parameters : members_) {
      for (const auto& [table, entries] : embedding.columns()) {
        Append(tables, std::span(&parameters[table], entries * embedding.width()));
      }
    }
    tensors[kKnotsName] = VectorTensor(std::move(knots));
    tensors[kKnotEndsName] = VectorTensor(std::move(ends));
    tensors[kTablesName] = {{members_.size(), EntriesOf(embedding), embedding.width()},
                            std::move(tables)};
  }

  Network network_;
  std::vector<Floats> members_;
};

}  // namespace

std::unique_ptr<const Predictor> MakePredictor(Network network, std::vector<Floats> members) {
  return std::make_unique<NetPredictor>(std::move(network), std::move(members));
}

std::unique_ptr<const Predictor> RestorePredictor(const InputShape& inputs,
                                                  const TargetShape& targets,
                                                  const Options& options, const Tensors& tensors) {
  if (!options.members || !options.embedding || !options.hidden) {
    Fail("its options leave the net's shape open");
  }
  const auto count = static_cast<std::size_t>(*options.members);
  Network network(inputs, targets, options,
                  *options.embedding > 0 ? Embedding(inputs, *options.embedding, KnotsFrom(tensors))
                                         : Embedding());
  const Embedding& embedding = network.embedding();
  const std::span<const Layer> layers = network.layers();

  // Nothing is allocated on the word of the settings alone.
  std::vector<const float*> weights;
  std::vector<const float*> biases;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const std::size_t units = layers[index].units;
    weights.push_back(
        ValuesOf<float>(tensors, WeightsName(index), {count, units, network.InputsOf(index)})
            .data());
    biases.push_back(ValuesOf<float>(tensors, BiasesName(index), {count, units}).data());
  }
  const float* tables =
      embedding.empty()
          ? nullptr
          : ValuesOf<float>(tensors, kTablesName, {count, EntriesOf(embedding), embedding.width()})
                .data();

  std::vector<Floats> members;
  while (members.size() < count) {
    Floats& parameters = members.emplace_back(network.BufferSize());
    const auto take = [&](const float*& from, std::size_t size, std::size_t offset) {
      // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): tables exist if columns do
      std::copy_n(std::exchange(from, from + size), size, &parameters[offset]);
    };
    for (const auto& [table, entries] : embedding.columns()) {
      take(tables, entries * embedding.width(), table);
    }
    for (std::size_t index = 0; index < layers.size(); ++index) {
      ForEachWeight(network, index, [&](std::size_t saved, std::size_t own) {
        parameters[own] = weights[index][saved];
      });
      weights[index] += layers[index].units * network.InputsOf(index);
      take(biases[index], layers[index].units, layers[index].biases);
    }
  }
  const std::span<Head> heads = network.outputs().heads();
  const std::vector<float>& ranges = ValuesOf<float>(tensors, kRangesName, {heads.size(), 2});
  for (std::size_t target = 0; target < heads.size(); ++target) {
    heads[target].offset = ranges[2 * target];
    heads[target].scale = ranges[2 * target + 1];
  }
  return MakePredictor(std::move(network), std::move(members));
}

}  // namespace lamella::net
