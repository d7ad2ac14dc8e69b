#include "net/graph/monotone.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"

namespace lamella::net {
namespace {

using Direction = Head::Direction;
using enum Head::Direction;

bool MayRise(Direction direction) { return direction == kUp || direction == kAny; }
bool MayFall(Direction direction) { return direction == kDown || direction == kAny; }

// The numbers come first among the input layer's values, with or without an embedding. The
// indicator of a missing value is constant, since the constraint compares only known values.
std::vector<Direction> OfInputs(const Network& network, std::span<const std::int8_t> monotone) {
  const std::size_t width = network.embedding().empty() ? 1 : network.embedding().width();
  std::vector<Direction> directions(network.layer(0).shape.size(), kConstant);
  for (std::size_t i = 0; i < monotone.size(); ++i) {
    if (monotone[i] == 0) continue;
    std::fill_n(&directions[i * width], width, monotone[i] > 0 ? kUp : kDown);
  }
  return directions;
}

std::vector<Direction> OfOutputs(const Outputs& outputs) {
  std::vector<Direction> directions;
  for (std::size_t target = 0; directions.size() < outputs.Units(); ++target) {
    const Head& head = outputs.head(target);
    for (std::size_t unit = 0; unit < head.units; ++unit) {
      directions.push_back(head.DirectionOf(unit));
    }
  }
  return directions;
}

void RefuseLayerIf(bool wrong, const LayerPlan& plan, const Message& reason) {
  if (!wrong) return;
  Fail<UsageError>("--monotone cannot hold through the layer {}, {}", Quoted(plan.name), reason);
}

}  // namespace

UnitDirections::UnitDirections(const Network& network, std::span<const std::int8_t> monotone)
    : network_(network), directions_{OfInputs(network, monotone)} {
  for (std::size_t index = 1; index <= network.last(); ++index) {
    const Layer& layer = network.layer(index);
    if (std::ranges::none_of(layer.sources, [&](std::size_t source) { return Varies(source); })) {
      directions_.emplace_back(layer.shape.size(), kConstant);
      continue;
    }
    if (layer.activation == Activation::kSilu) {
      RefuseLayerIf(true, network.PlanOf(index),
                    MakeMessage("since silu is not monotone; use relu or tanh, as in "
                                "--activation tanh"));
    }
    directions_.push_back(layer.HasWeights() ? OfDense(layer) : OfWeightless(layer));
  }
  const auto suits = [](Direction own, Direction wanted) {
    return own == wanted || own == kConstant || wanted == kAny;
  };
  RefuseLayerIf(!std::ranges::equal(directions_.back(), OfOutputs(network.outputs()), suits),
                network.blueprint().layers.back(),
                MakeMessage("since it has no weights to constrain; make it dense"));
}

bool UnitDirections::Varies(std::size_t layer) const {
  return std::ranges::any_of(directions_[layer], [](Direction own) { return own != kConstant; });
}

// Half the units are constant, unless the layer has no constant input for them to read.
std::vector<Direction> UnitDirections::OfDense(const Layer& layer) const {
  const LayerPlan& plan = network_.PlanOf(layer.index);
  const Affine& affine = layer.affines[0];
  RefuseLayerIf(layer.AsDense() == nullptr, plan,
                MakeMessage("which is not dense; pass the constrained columns around it"));
  RefuseLayerIf(affine.SharesWeights() || !plan.weights.empty(), plan,
                MakeMessage("whose weights are tied or given; let it learn its own"));
  const std::vector<Direction>& inputs = directions_[layer.sources[0]];
  RefuseLayerIf(std::ranges::count(inputs, kAny) > 0, plan,
                MakeMessage("which reads a sum of rising and falling units; join them instead"));
  if (layer.index == network_.last()) return OfOutputs(network_.outputs());
  const bool has_free = affine.sparse.inputs > 0 || std::ranges::count(inputs, kConstant) > 0;
  const std::size_t period = has_free ? 4 : 2;
  std::vector<Direction> directions(affine.units, kConstant);
  for (std::size_t unit = 0; unit < affine.units; ++unit) {
    if (unit % period < 2) directions[unit] = unit % period == 0 ? kUp : kDown;
  }
  return directions;
}

// A layer without weights copies, adds or pools its sources' values. Run on an example with a 1 for
// each value that may rise, it is positive just where its own values may rise. A second example
// does the same for falling.
std::vector<Direction> UnitDirections::OfWeightless(const Layer& layer) const {
  LayerBuffers values = network_.graph().Buffers(2);
  Workspace workspace;
  const Batch batch{nullptr, workspace, values, nullptr, {0, 2}};
  const auto cell = [&](std::size_t index, std::size_t example, std::size_t value) -> float& {
    const Layer& own = network_.layer(index);
    return batch.Values(index)(example * own.rows + value / own.cols(), value % own.cols());
  };
  for (const std::size_t source : layer.sources) {
    for (std::size_t i = 0; i < directions_[source].size(); ++i) {
      cell(source, 0, i) = MayRise(Of(source, i)) ? 1 : 0;
      cell(source, 1, i) = MayFall(Of(source, i)) ? 1 : 0;
    }
  }
  layer.Forward(batch, {}, batch.Values(layer.index));
  std::vector<Direction> directions(layer.shape.size(), kConstant);
  for (std::size_t i = 0; i < directions.size(); ++i) {
    const bool rises = cell(layer.index, 0, i) > 0;
    if (rises) directions[i] = kUp;
    if (cell(layer.index, 1, i) > 0) directions[i] = rises ? kAny : kDown;
  }
  return directions;
}

template <class Visit>
void UnitDirections::ForEachConstrainedWeight(const Visit& visit) const {
  for (const std::size_t index : network_.WeightedLayers()) {
    const Layer& layer = network_.layer(index);
    const std::vector<Direction>& inputs = directions_[layer.sources[0]];
    const std::size_t count = inputs.size() - std::ranges::count(inputs, kConstant);
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      if (inputs[input] == kConstant) continue;
      for (std::size_t unit = 0; unit < layer.affines[0].units; ++unit) {
        if (Of(index, unit) == kAny) continue;
        visit(layer.affines[0].OffsetOf(input, unit), inputs[input], Of(index, unit), count);
      }
    }
  }
}

void UnitDirections::Constrain(Constraints& constraints) const {
  ForEachConstrainedWeight([&](std::size_t at, Direction from, Direction to, std::size_t) {
    if (to == kConstant) {
      constraints.mask[at] = 0;
    } else {
      constraints.signs[at] = from == to ? 1 : -1;
    }
  });
}

// The effects of n weights of random signs add up to about sqrt(n) times one of them. With the
// constrained signs they add up to n times, so the weights shrink, or a deep net would start
// far too steep.
void UnitDirections::Orient(Floats& parameters) const {
  ForEachConstrainedWeight([&](std::size_t at, Direction from, Direction to, std::size_t count) {
    const auto factor = static_cast<float>(std::min(2 / std::sqrt(count), 1.0));
    const float size = to == kConstant ? 0 : factor * std::abs(parameters[at]);
    parameters[at] = from == to ? size : -size;
  });
}

}  // namespace lamella::net
