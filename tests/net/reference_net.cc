#include "net/reference_net.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "base/append.h"
#include "net/graph/blueprint_checks.h"
#include "support/reference.h"

namespace lamella::test {
namespace {

using net::Loss;
using net::OutputActivation;

struct Map {
  MapShape shape;
  std::vector<double> values;

  // Returns zero beyond the edges. A negative coordinate wraps around, and so lies beyond them too.
  [[nodiscard]] double At(std::size_t x, std::size_t y, std::size_t channel) const {
    const bool within = x < shape.width && y < shape.height;
    return within ? values[(y * shape.width + x) * shape.channels + channel] : 0;
  }
};

// Returns the patch that a convolution or a pool reads for each of its output positions.
std::vector<Map> PatchesOf(const LayerPlan& plan, const Map& map, MapShape& output_shape) {
  const std::size_t across = plan.size[0];
  const std::size_t down = map.shape.height > 1 ? plan.size.back() : 1;
  const bool pools = plan.kind != LayerKind::kWindow;
  const std::size_t step_x = pools ? across : plan.stride.empty() ? 1 : plan.stride[0];
  const std::size_t step_y = pools ? down : plan.stride.empty() ? 1 : plan.stride.back();
  std::vector<Map> patches;
  for (std::size_t y = 0; y + (plan.padded ? 1 : down) <= map.shape.height; y += step_y) {
    for (std::size_t x = 0; x + (plan.padded ? 1 : across) <= map.shape.width; x += step_x) {
      output_shape = {x / step_x + 1, y / step_y + 1};
      Map& patch = patches.emplace_back(Map{{across, down, map.shape.channels}});
      for (std::size_t i = 0; i < patch.shape.size(); ++i) {
        const std::size_t position = i / map.shape.channels;
        patch.values.push_back(map.At(x + position % across - (plan.padded ? (across - 1) / 2 : 0),
                                      y + position / across - (plan.padded ? (down - 1) / 2 : 0),
                                      i % map.shape.channels));
      }
    }
  }
  return patches;
}

Map Pooled(const LayerPlan& plan, const Map& map) {
  Map out;
  for (const Map& patch : PatchesOf(plan, map, out.shape)) {
    for (std::size_t channel = 0; channel < patch.shape.channels; ++channel) {
      double largest = -HUGE_VAL;
      double mean = 0;
      for (std::size_t i = channel; i < patch.values.size(); i += patch.shape.channels) {
        largest = std::max(largest, patch.values[i]);
        mean += patch.values[i] / static_cast<double>(patch.shape.positions());
      }
      out.values.push_back(plan.kind == LayerKind::kMaxPool ? largest : mean);
    }
  }
  out.shape.channels = map.shape.channels;
  return out;
}

Map Joined(const std::vector<Map>& sources, bool by_position) {
  Map out{by_position ? sources[0].shape : MapShape()};
  for (std::size_t position = 0; position < out.shape.positions(); ++position) {
    for (const Map& source : sources) {
      const std::size_t count = source.values.size() / out.shape.positions();
      Append(out.values, std::span(source.values).subspan(position * count, count));
    }
  }
  out.shape.channels = out.values.size() / out.shape.positions();
  return out;
}

Map Weighted(const net::Network& network, std::size_t layer, std::span<const double> parameters,
             const std::vector<Map>& sources) {
  const LayerPlan& plan = network.PlanOf(layer);
  std::size_t owner = layer;
  for (const std::size_t other : network.WeightedLayers()) {
    if (network.PlanOf(other).name == plan.tie) owner = other;
  }
  Map out;
  const std::vector<Map> patches = plan.kind == LayerKind::kWindow
                                       ? PatchesOf(plan, sources[0], out.shape)
                                       : std::vector{Joined(sources, false)};
  out.shape.channels = network.layer(layer).shape.channels;
  for (const Map& patch : patches) {
    for (std::size_t unit = 0; unit < out.shape.channels; ++unit) {
      double& sum =
          out.values.emplace_back(parameters[network.layer(layer).affines[0].biases + unit]);
      for (std::size_t i = 0; i < patch.values.size(); ++i) {
        sum += patch.values[i] *
               parameters[plan.transposed ? network.layer(owner).affines[0].OffsetOf(unit, i)
                                          : network.layer(owner).affines[0].OffsetOf(i, unit)];
      }
    }
  }
  return out;
}

Map Unweighted(const LayerPlan& plan, const std::vector<Map>& sources) {
  if (!plan.size.empty()) return Pooled(plan, sources[0]);
  if (plan.kind == LayerKind::kSum) {
    Map out{sources[0].shape};
    for (const Map& source : sources) AddMultiple(out.values, source.values, 1);
    return out;
  }
  Map out = Joined(sources, std::ranges::all_of(sources, [&](const Map& source) {
                     return source.shape.positions() == sources[0].shape.positions();
                   }));
  if (!plan.shape.empty()) {
    out.shape = {plan.shape[0], plan.shape.size() > 2 ? plan.shape[1] : 1, plan.shape.back()};
  }
  return out;
}

double Output(const net::Head& head, double sum) {
  if (head.activation == OutputActivation::kSigmoid) return 1 / (1 + std::exp(-sum));
  return head.activation == OutputActivation::kTanh ? std::tanh(sum) : sum;
}

double HeadLoss(const net::Head& head, bool classes, std::span<const double> logits,
                double target) {
  double normaliser = 0;
  for (const double sum : logits) normaliser += std::exp(sum);
  double loss = 0;
  for (std::size_t k = 0; k < logits.size(); ++k) {
    double output = Output(head, logits[k]);
    if (head.activation == OutputActivation::kSoftmax) output = std::exp(logits[k]) / normaliser;
    double wanted = target;
    if (classes) {
      const bool on = target == (logits.size() == 1 ? 1 : static_cast<double>(k));
      wanted = on ? 1 : head.activation == OutputActivation::kTanh ? -1 : 0;
    }
    if (head.loss == Loss::kSquared) {
      loss += (wanted - output) * (wanted - output) / 2;
    } else {
      loss -= wanted * std::log(output);
      if (head.activation == OutputActivation::kSigmoid) {
        loss -= (1 - wanted) * std::log(1 - output);
      }
    }
  }
  return loss;
}

}  // namespace

std::vector<double> ReferenceLogits(const net::Network& network, std::span<const double> parameters,
                                    const std::vector<double>& inputs,
                                    net::Activation default_activation) {
  std::map<std::string, Map> maps = {{"input", {{.channels = inputs.size()}, inputs}}};
  for (std::size_t layer = 1; layer <= network.last(); ++layer) {
    if (!network.layer(layer).plan) continue;
    const LayerPlan& plan = network.PlanOf(layer);
    std::vector<Map> sources;
    sources.reserve(plan.from.size());
    for (const std::string& name : plan.from) {
      sources.push_back(plan.kind == LayerKind::kColumns ? Map{{}, {inputs[std::stoi(name)]}}
                                                         : maps.at(name));
    }
    Map& map = maps[plan.name] = plan.HasWeights() ? Weighted(network, layer, parameters, sources)
                                                   : Unweighted(plan, sources);
    if (plan.name == "output") break;
    const net::Activation activation = net::ActivationOf(plan).value_or(
        plan.HasWeights() ? default_activation : net::Activation::kLinear);
    for (double& value : map.values) value = Unit(activation, value);
  }
  return maps["output"].values;
}

double ReferenceLoss(const net::Network& network, std::span<const double> parameters,
                     const Examples& examples, const net::Options& options) {
  const net::Outputs& outputs = network.outputs();
  const std::size_t width = examples.inputs.shape.numbers;
  const auto logits_at = [&](const std::vector<double>& inputs) {
    return ReferenceLogits(network, parameters, inputs,
                           options.activation.value_or(net::Activation::kRelu));
  };
  double total = 0;
  for (std::size_t row = 0; row < examples.rows(); ++row) {
    const float* numbers = &examples.inputs.numbers[row * width];
    const std::vector<double> inputs(numbers, numbers + width);
    const std::vector<double> logits = logits_at(inputs);
    double loss = 0;
    for (std::size_t k = 0; options.autoencode && k < width; ++k) {
      loss += HeadLoss(outputs.head(0), false, {&logits[k], 1}, inputs[k]);
    }
    for (std::size_t i = 0; !options.autoencode && i < examples.outputs.size(); ++i) {
      const net::Head& head = outputs.head(i);
      loss += HeadLoss(head, examples.outputs[i].is_classification(),
                       {&logits[head.first_unit], head.units}, examples.TargetsOf(row)[i]);
    }
    for (std::size_t at = row * examples.gradient_columns.size();
         const GradientColumn& column : examples.gradient_columns) {
      const auto output_at = [&](double step) {
        std::vector<double> moved = inputs;
        moved[column.number] += step;
        return Output(outputs.head(column.target),
                      logits_at(moved)[network.outputs().head(column.target).first_unit]);
      };
      const double error =
          (output_at(1e-4) - output_at(-1e-4)) / 2e-4 - examples.target_gradients[at++];
      if (!std::isnan(error)) loss += *options.slope_weight * error * error / 2;
    }
    total += examples.Weight(row) * loss;
  }
  return total;
}

}  // namespace lamella::test
