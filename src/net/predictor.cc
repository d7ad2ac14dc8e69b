#include "net/predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "net/graph/blueprint_checks.h"
#include "net/graph/derivatives.h"
#include "net/graph/initialization.h"
#include "net/graph/tensors.h"
#include "net/heads/ensemble_outputs.h"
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
  const auto measure = [&](std::size_t first, kernels::View outputs) {
    network.outputs().Activate(outputs);
    for (std::size_t r = 0; r < outputs.rows; ++r) {
      double squares = 0;
      inputs.ForEachInput(first + r, [&](std::size_t k, double x) {
        squares += (outputs(r, k) - x) * (outputs(r, k) - x);
      });
      errors[first + r] = std::sqrt(squares / static_cast<double>(outputs.cols));
    }
  };
  network.Logits(group.members[0], inputs, inputs.AllRows(), pool, measure);
  return errors;
}

class NetPredictor : public Predictor, public Exportable, public Differentiable, public HasLayers {
 public:
  explicit NetPredictor(std::vector<EnsembleGroup> groups) : groups_(std::move(groups)) {}

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    if (count() > 1) return Combined(inputs, pool).Predictions();
    const Outputs& heads = first().network.outputs();
    std::vector<float> outputs(inputs.rows * heads.Width());
    const auto predict = [&](std::size_t row, kernels::View logits) {
      heads.Predict(logits, &outputs[row * heads.Width()]);
    };
    first().network.Logits(first().members[0], inputs, inputs.AllRows(), pool, predict);
    return outputs;
  }

  [[nodiscard]] bool IsFlatBeyondTrainingRange() const override {
    return !first().network.embedding().empty();
  }

  std::vector<float> InputGradients(const Inputs& inputs, std::size_t target,
                                    ThreadPool& pool) const override {
    RefuseIf(first().network.outputs().AreMixtures(), "--slopes is not for --distribution mixture");
    const Head& head = first().network.outputs().head(target);
    const std::size_t unit = head.first_unit;
    std::vector<float> gradients(inputs.rows * inputs.shape.numbers);
    for (const auto& [options, network, members] : groups_) {
      AddLogitGradients(network, members, inputs, unit, head.scale / static_cast<double>(count()),
                        gradients, pool);
    }
    const EnsembleOutputs outputs = Combined(inputs, pool);
    for (std::size_t at = 0; at < gradients.size(); ++at) {
      const std::size_t row = at / inputs.shape.numbers;
      gradients[at] *= head.DerivativesAt(outputs.mean_logits()(row, unit)).first;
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
    return EnsembleOutputs::Lower(first().network.outputs(), LowerLogits(row));
  }

  [[nodiscard]] Tensors Save() const override { return TensorsOf(groups_); }

 protected:
  [[nodiscard]] const EnsembleGroup& first() const { return groups_[0]; }

  // Exports each member's logits. All members share the search for the embedding's table entries.
  [[nodiscard]] std::vector<ops::Value> LowerLogits(const ops::Row& row) const {
    const Embedding& embedding = first().network.embedding();
    const auto indices =
        embedding.empty() ? Embedding::LoweredIndices() : embedding.LowerIndices(row);
    std::vector<ops::Value> logits;
    for (const auto& [options, network, members] : groups_) {
      std::vector<ops::Value> no_states(network.last() + 1);
      for (const Floats& parameters : members) {
        const ops::Value input =
            embedding.empty() ? row.all
                              : ops::Concat({embedding.Lower(parameters, indices), row.sparse});
        logits.push_back(network.graph().Lower(parameters, input, no_states));
      }
    }
    return logits;
  }

 private:
  [[nodiscard]] std::size_t count() const { return groups_.size() * first().members.size(); }

  EnsembleOutputs Combined(const Inputs& inputs, ThreadPool& pool) const {
    const std::vector<std::uint32_t> all = inputs.AllRows();
    EnsembleOutputs outputs(first().network.outputs(), inputs.rows, count());
    for (const EnsembleGroup& group : groups_) {
      group.network.Forward(group.members, inputs, all, pool,
                            [&](std::size_t first_row, const Batch& block) {
                              outputs.Add(first_row, block.Values(group.network.last()));
                            });
    }
    return outputs;
  }

  std::vector<EnsembleGroup> groups_;
};

class Autoencoder : public NetPredictor, public DecisionFunction {
 public:
  Autoencoder(std::vector<EnsembleGroup> groups, double error, double threshold)
      : NetPredictor(std::move(groups)), error_(error), threshold_(threshold) {}

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<float> scores;
    for (const double margin : Decide(inputs, pool)) {
      scores.insert(scores.end(), {static_cast<float>(margin), static_cast<float>(-margin)});
    }
    return scores;
  }

  std::vector<double> Decide(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<double> margins = RowErrors(first(), inputs, pool);
    for (double& margin : margins) margin = threshold_ - margin;
    return margins;
  }

  ops::Value Lower(const ops::Row& row, ops::Value& /*state*/) const override {
    const ops::Value errors =
        first().network.outputs().LowerActivations(LowerLogits(row)[0]) - row.all;
    return (threshold_ - Sqrt(Sum(errors * errors) / static_cast<double>(errors.width))) *
           std::vector<double>{1, -1};
  }

  [[nodiscard]] bool HasProbabilities() const override { return false; }

  [[nodiscard]] std::vector<Fact> Facts(std::size_t /*target*/,
                                        const InputNamer& /*name_of*/) const override {
    return {{"reconstruction_error", error_}, {"largest_error_of_inlier", threshold_}};
  }

  [[nodiscard]] std::string Describe() const override {
    return fmt::format("{}; its reconstruction error is {:.3g}", NetPredictor::Describe(), error_);
  }

  [[nodiscard]] Tensors Save() const override {
    Tensors tensors = NetPredictor::Save();
    tensors[kErrorName] = VectorTensor(std::vector{error_, threshold_});
    return tensors;
  }

 private:
  double error_;      // the root mean square reconstruction error over all the rows
  double threshold_;  // the largest error of a row that counts as an inlier
};

}  // namespace

std::unique_ptr<const Predictor> MakePredictor(std::vector<EnsembleGroup> groups) {
  return std::make_unique<NetPredictor>(std::move(groups));
}

std::unique_ptr<const Predictor> MakeAutoencoder(std::vector<EnsembleGroup> groups,
                                                 const Examples& examples, std::size_t threads) {
  const Control uncancellable{.threads = threads};
  ThreadPool pool(uncancellable);
  const std::vector<double> errors = RowErrors(groups[0], examples.inputs, pool);
  std::vector<std::uint32_t> order = examples.inputs.AllRows();
  std::ranges::sort(order, std::greater(),
                    [&](std::size_t row) { return std::pair(errors[row], row); });
  double mean_square = 0;
  double threshold = 0;
  for (double above = 0; const std::size_t row : order) {
    if (above <= *groups[0].options.nu) threshold = errors[row];
    const double weight = examples.RelativeWeight(row) / static_cast<double>(order.size());
    mean_square += weight * errors[row] * errors[row];
    above += weight;
  }
  return std::make_unique<Autoencoder>(std::move(groups), std::sqrt(mean_square), threshold);
}

std::unique_ptr<const Predictor> RestorePredictor(std::vector<EnsembleGroup> groups,
                                                  const Tensors& tensors) {
  if (!groups[0].options.autoencode) return MakePredictor(std::move(groups));
  const std::vector<double>& errors = ValuesOf<double>(tensors, kErrorName, {2});
  return std::make_unique<Autoencoder>(std::move(groups), errors[0], errors[1]);
}

}  // namespace lamella::net
