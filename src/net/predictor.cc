#include "net/predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "net/graph/blueprint_checks.h"
#include "net/graph/derivatives.h"
#include "net/graph/initialization.h"
#include "net/graph/tensors.h"
#include "net/layers/registry.h"

namespace lamella::net {
namespace {

constexpr const char* kErrorName = "net.misfit";

// Returns the sizes of the layers, such as "28x28x1-26x26x8-10".
std::string SizesOf(const Network& network) {
  const bool spatial = std::ranges::any_of(
      network.blueprint().layers, [](const LayerPlan& plan) { return TypeOf(plan.kind).spatial; });
  std::string sizes = spatial ? network.layer(0).shape.Text() : std::to_string(network.SizeOf(0));
  for (const auto& layer : network.graph().layers) {
    if (layer->plan) sizes += "-" + layer->shape.Text();
  }
  return sizes;
}

// Returns an autoencoder's root mean square error for each row.
std::vector<double> RowErrors(const EnsembleGroup& group, const Inputs& inputs, ThreadPool& pool) {
  const Network& network = group.network;
  std::vector<double> errors(inputs.rows);
  network.Forward(group.members, inputs, inputs.AllRows(), pool,
                  [&](std::size_t /*first*/, const Batch& block) {
                    const kernels::View outputs = block.Values(network.last());
                    network.outputs().Activate(outputs);
                    for (std::size_t r = 0; r < outputs.rows; ++r) {
                      double squares = 0;
                      inputs.ForEachInput(block.rows[r], [&](std::size_t k, double x) {
                        squares += (outputs(r, k) - x) * (outputs(r, k) - x);
                      });
                      errors[block.rows[r]] =
                          std::sqrt(squares / static_cast<double>(outputs.cols));
                    }
                  });
  return errors;
}

class NetPredictor : public Predictor, public Exportable, public Differentiable, public HasLayers {
 public:
  explicit NetPredictor(std::vector<EnsembleGroup> groups) : groups_(std::move(groups)) {}

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    const Outputs& heads = first().network.outputs();
    std::vector<float> outputs(inputs.rows * heads.Width());
    if (count() > 1) {
      heads.Predict(MeanLogits(inputs, pool).view(), outputs.data());
      return outputs;
    }
    const auto predict = [&](std::size_t row, kernels::View logits) {
      heads.Predict(logits, &outputs[row * heads.Width()]);
    };
    first().network.Logits(first().members[0], inputs, inputs.AllRows(), pool, predict);
    return outputs;
  }

  std::vector<float> InputGradients(const Inputs& inputs, std::size_t target,
                                    ThreadPool& pool) const override {
    const Head& head = first().network.outputs().head(target);
    const std::size_t unit = first().network.outputs().head(target).first_unit;
    std::vector<float> gradients;
    for (const EnsembleGroup& group : groups_) {
      for (const Floats& parameters : group.members) {
        AddMultiple(gradients, LogitGradients(group.network, parameters, inputs, unit, pool),
                    head.scale / static_cast<double>(count()));
      }
    }
    const kernels::Panels logits = MeanLogits(inputs, pool);
    for (std::size_t at = 0; at < gradients.size(); ++at) {
      gradients[at] *= head.DerivativesAt(logits.view()(at / inputs.shape.numbers, unit)).first;
    }
    return gradients;
  }

  [[nodiscard]] std::vector<LayerInfo> Layers() const override {
    const Network& network = first().network;
    const MapShape input = network.layer(0).shape;
    std::vector<LayerInfo> infos = {
        {.name = std::string(kInputName),
         .kind = std::string(kInputName),
         .shape = input.positions() > 1 ? input : MapShape{.channels = network.graph().inputs}}};
    for (std::size_t index = 1; index <= network.last(); ++index) {
      const Layer& layer = network.layer(index);
      if (!layer.plan) continue;
      const LayerPlan& plan = network.PlanOf(index);
      LayerInfo& info = infos.emplace_back(LayerInfo{
          plan.name, std::string(Name(plan.kind)),
          TypeOf(plan.kind).reads_columns ? std::vector{std::string(kInputName)} : plan.from,
          layer.shape,
          std::string(plan.name == kOutputName
                          ? NameIn(kOutputActivationNames, network.outputs().head(0).activation)
                          : NameIn(kActivationNames, network.ActivationOf(index))),
          plan.tie, layer.HasWeights() && !layer.learns, "", layer.field});
      if (info.activation == "linear") info.activation.clear();
      if (layer.HasWeights() && plan.tie.empty() && layer.affines[0].inputs > 0) {
        info.tensor = NameOfWeights(layer.affines[0]);
      }
    }
    return infos;
  }

  std::vector<float> Activations(const Inputs& inputs, std::size_t layer,
                                 ThreadPool& pool) const override {
    const Network& network = first().network;
    const auto own = std::ranges::find(network.graph().layers, layer - 1, &Layer::plan);
    // The output's values may have been flattened by a gather that follows it.
    const bool is_output = layer == network.blueprint().layers.size();
    return network.Activations(first().members[0], inputs, inputs.AllRows(),
                               is_output ? network.last() : (*own)->index, pool);
  }

  [[nodiscard]] std::string Describe() const override {
    std::string sizes;
    std::size_t weights = 0;
    std::size_t pruned = 0;
    for (const auto& [options, network, members] : groups_) {
      const std::string own = SizesOf(network);
      if (own != sizes) sizes += (sizes.empty() ? "" : " or ") + own;
      weights += members.size() * network.WeightCount();
      if (options.prune == 0 || options.prunes_units) continue;
      for (const Floats& parameters : members) {
        ForEachTrainableWeight(network,
                               [&](std::size_t at) { pruned += parameters[at] == 0 ? 1 : 0; });
      }
    }
    return fmt::format("{}layers {}, {} weights{}",
                       count() > 1 ? fmt::format("{} nets with ", count()) : "", sizes, weights,
                       pruned > 0 ? fmt::format(", {} of them pruned", pruned) : "");
  }

  ops::Value Lower(const ops::Row& row, ops::Value& /*state*/) const override {
    return first().network.outputs().LowerPredictions(LowerMeanLogits(row));
  }

  [[nodiscard]] Tensors Save() const override { return TensorsOf(groups_); }

 protected:
  [[nodiscard]] const EnsembleGroup& first() const { return groups_[0]; }

  // Exports MeanLogits. All members share the search for the embedding's table entries.
  [[nodiscard]] ops::Value LowerMeanLogits(const ops::Row& row) const {
    const Embedding& embedding = first().network.embedding();
    const auto places = embedding.empty() ? Embedding::LoweredPlaces() : embedding.LowerPlaces(row);
    ops::Value total;
    for (const auto& [options, network, members] : groups_) {
      std::vector<ops::Value> no_states(network.last() + 1);
      for (const Floats& parameters : members) {
        const ops::Value input =
            embedding.empty() ? row.all
                              : ops::Concat({embedding.Lower(parameters, places), row.sparse});
        const ops::Value logits = network.graph().Lower(parameters, input, no_states);
        total = total.width == 0 ? logits : total + logits;
      }
    }
    return total / static_cast<double>(count());
  }

 private:
  [[nodiscard]] std::size_t count() const { return groups_.size() * first().members.size(); }

  kernels::Panels MeanLogits(const Inputs& inputs, ThreadPool& pool) const {
    const std::vector<std::uint32_t> all = inputs.AllRows();
    kernels::Panels totals(inputs.rows, first().network.outputs().Units());
    for (const EnsembleGroup& group : groups_) {
      group.network.Forward(
          group.members, inputs, all, pool, [&](std::size_t first_row, const Batch& block) {
            const kernels::View logits = block.Values(group.network.last());
            AddToMean(logits, count(), totals.view().Rows(first_row, logits.rows));
          });
    }
    return totals;
  }

  std::vector<EnsembleGroup> groups_;
};

class Autoencoder : public NetPredictor, public DecisionFunction {
 public:
  Autoencoder(std::vector<EnsembleGroup> groups, ReconstructionError error)
      : NetPredictor(std::move(groups)), error_(error) {}

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<float> scores;
    for (const double margin : Decide(inputs, pool)) {
      scores.insert(scores.end(), {static_cast<float>(margin), static_cast<float>(-margin)});
    }
    return scores;
  }

  std::vector<double> Decide(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<double> margins = RowErrors(first(), inputs, pool);
    for (double& margin : margins) margin = error_.threshold - margin;
    return margins;
  }

  ops::Value Lower(const ops::Row& row, ops::Value& /*state*/) const override {
    const ops::Value errors =
        first().network.outputs().LowerActivations(LowerMeanLogits(row)) - row.all;
    return (error_.threshold - Sqrt(Sum(errors * errors) / static_cast<double>(errors.width))) *
           std::vector<double>{1, -1};
  }

  [[nodiscard]] bool HasProbabilities() const override { return false; }

  [[nodiscard]] std::vector<Fact> Facts(std::size_t /*target*/,
                                        const InputNamer& /*name_of*/) const override {
    return {{"reconstruction_error", error_.overall},
            {"largest_error_of_inlier", error_.threshold}};
  }

  [[nodiscard]] std::string Describe() const override {
    return fmt::format("{}; its reconstruction error is {:.3g}", NetPredictor::Describe(),
                       error_.overall);
  }

  [[nodiscard]] Tensors Save() const override {
    Tensors tensors = NetPredictor::Save();
    tensors[kErrorName] = VectorTensor(std::vector{error_.overall, error_.threshold});
    return tensors;
  }

 private:
  ReconstructionError error_;
};

}  // namespace

ReconstructionError ReconstructionError::Of(const EnsembleGroup& group, const Examples& examples,
                                            double outlier_fraction, ThreadPool& pool) {
  const std::vector<double> errors = RowErrors(group, examples.inputs, pool);
  std::vector<std::uint32_t> order = examples.inputs.AllRows();
  std::ranges::sort(order, std::greater(),
                    [&](std::size_t row) { return std::pair(errors[row], row); });
  ReconstructionError error{0, 0};
  double above = 0;
  for (const std::size_t row : order) {
    if (above <= outlier_fraction) error.threshold = errors[row];
    const double weight = examples.RelativeWeight(row) / static_cast<double>(order.size());
    error.overall += weight * errors[row] * errors[row];
    above += weight;
  }
  error.overall = std::sqrt(error.overall);
  return error;
}

ReconstructionError ReconstructionError::From(const Tensors& tensors) {
  const std::vector<double>& values = ValuesOf<double>(tensors, kErrorName, {2});
  return {values[0], values[1]};
}

std::unique_ptr<const Predictor> MakePredictor(std::vector<EnsembleGroup> groups) {
  return std::make_unique<NetPredictor>(std::move(groups));
}

std::unique_ptr<const Predictor> MakeAutoencoder(std::vector<EnsembleGroup> groups,
                                                 ReconstructionError error) {
  return std::make_unique<Autoencoder>(std::move(groups), error);
}

}  // namespace lamella::net
