#include "net/graph/grow_prune.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/stopwatch.h"
#include "net/graph/initialization.h"
#include "net/graph/monotone.h"

namespace lamella::net {
namespace {

constexpr int kPruningRounds = 4;
constexpr int kPatience = 3;  // growing stops after this many new units in a row bring no gain
constexpr std::size_t kNew = SIZE_MAX;

// For each layer that is resized, the old index of each of its units, or kNew.
using Origins = std::map<std::size_t, std::vector<std::size_t>>;

// Whether a layer's size and its number of inputs may change. It must be dense and trainable, with
// no tie and no values given in the blueprint.
bool IsResizable(const Network& network, std::size_t index) {
  const Layer& layer = network.layer(index);
  if (layer.AsDense() == nullptr || !layer.learns) return false;
  const LayerPlan& plan = network.PlanOf(index);
  return !layer.affines[0].SharesWeights() && plan.weights.empty() && plan.biases.empty() &&
         plan.mask.empty();
}

// Calls visit(reader, first) for each reader of a layer, where `first` is the index of the first
// input that the reader takes from that layer.
template <class Visit>
void ForEachReader(const Network& network, std::size_t index, const Visit& visit) {
  for (std::size_t reader = index + 1; reader <= network.last(); ++reader) {
    if (!network.layer(reader).plan) continue;
    for (std::size_t first = 0; const std::size_t source : network.SourcesOf(reader)) {
      if (source == index) visit(reader, first);
      first += network.SizeOf(source);
    }
  }
}

std::vector<std::size_t> ResizableLayers(const Network& network, const char* option) {
  std::vector<std::size_t> layers;
  for (std::size_t index = 1; index < network.last(); ++index) {
    bool resizable = IsResizable(network, index);
    ForEachReader(network, index, [&](std::size_t reader, std::size_t) {
      resizable &= IsResizable(network, reader);
    });
    if (resizable) layers.push_back(index);
  }
  if (!layers.empty()) return layers;
  Fail<UsageError>(
      "{} needs a hidden dense layer that only dense layers read, with none of them frozen, tied, "
      "masked or given its weights",
      option);
}

std::vector<std::size_t> Identity(std::size_t count) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// Returns the old index of each input of a dense layer, or kNew.
std::vector<std::size_t> OldInputs(const Network& old, std::size_t layer, const Origins& origins) {
  std::vector<std::size_t> indices;
  for (std::size_t first = 0; const std::size_t source : old.SourcesOf(layer)) {
    const std::size_t units = old.SizeOf(source);
    for (const std::size_t unit : origins.contains(source) ? origins.at(source) : Identity(units)) {
      indices.push_back(unit == kNew ? kNew : first + unit);
    }
    first += units;
  }
  return indices;
}

// Copies the parameters of the units that are not new. `units` and `inputs` give the old index of
// each unit and input of `to`. The weight from a new input is zero.
void CopyUnits(const Affine& from, const Floats& before, const std::vector<std::size_t>& units,
               const std::vector<std::size_t>& inputs, const Affine& to, Floats& after) {
  for (std::size_t unit = 0; unit < to.units; ++unit) {
    if (units[unit] == kNew) continue;
    after[to.biases + unit] = before[from.biases + units[unit]];
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      after[to.OffsetOf(i, unit)] =
          inputs[i] == kNew ? 0 : before[from.OffsetOf(inputs[i], units[unit])];
    }
  }
}

// Returns a member's parameters for the resized net. A new unit gets random incoming weights and
// zero outgoing weights, so adding it does not change the net's outputs.
Floats CarriedOver(const EnsembleGroup& old, const Floats& before, const Network& network,
                   const Origins& origins, std::uint64_t seed) {
  const auto embedding = std::span(before).subspan(old.network.BufferSize());
  Floats after = InitialParameters(network, seed, old.options.initial_range,
                                   network.BufferSize() + embedding.size());
  std::copy_n(before.begin(), network.embedding().BufferSize(), after.begin());
  std::ranges::copy(embedding, after.begin() + network.BufferSize());
  for (const std::size_t layer : network.WeightedLayers()) {
    for (std::size_t a = 0; const Affine& to : network.layer(layer).affines) {
      const Affine& from = old.network.layer(layer).affines[a++];
      const std::vector<std::size_t> inputs = network.layer(layer).AsDense() != nullptr
                                                  ? OldInputs(old.network, layer, origins)
                                                  : Identity(from.FanIn());
      CopyUnits(from, before, origins.contains(layer) ? origins.at(layer) : Identity(to.units),
                inputs, to, after);
    }
  }
  return after;
}

// `origins` has an entry for each member, and all its entries give the same sizes.
EnsembleGroup Resized(const EnsembleGroup& old, std::span<const Origins> origins,
                      std::uint64_t seed) {
  Blueprint blueprint = old.network.blueprint();
  for (const auto& [layer, units] : origins[0]) {
    blueprint.layers[*old.network.layer(layer).plan].units = std::ssize(units);
  }
  EnsembleGroup group{old.options, old.network.Resized(std::move(blueprint))};
  for (std::size_t m = 0; m < old.members.size(); ++m) {
    group.members.push_back(CarriedOver(old, old.members[m], group.network, origins[m],
                                        Random(seed, Purpose::kMember, m).Bits()));
  }
  return group;
}

EnsembleGroup WithOneMoreUnit(const EnsembleGroup& group, std::size_t layer, std::uint64_t seed) {
  std::vector<std::size_t> units = Identity(group.network.layer(layer).shape.channels);
  units.push_back(kNew);
  return Resized(group, std::vector(group.members.size(), Origins{{layer, units}}),
                 Random(seed, Purpose::kWeights, units.size()).Bits());
}

// In a monotone net, a unit's place in its layer decides its direction. This moves to each of the
// first `count` places of `order` the earliest of the remaining units that has that direction.
void MatchDirections(const UnitDirections& directions, std::size_t layer, std::size_t count,
                     std::vector<std::size_t>& order) {
  for (std::size_t place = 0; place < count; ++place) {
    const auto rest = std::span(order).subspan(place);
    const auto found = std::ranges::find_if(rest, [&](std::size_t unit) {
      return directions.Of(layer, unit) == directions.Of(layer, place);
    });
    std::rotate(rest.begin(), found, found + 1);
  }
}

// Returns the `count` units of a layer with the highest saliency, which is the variance of a unit's
// values times the squared norm of its outgoing weights. Each other unit's mean contribution is
// folded into its readers' biases.
std::vector<std::size_t> KeepMostSalient(const Network& network, std::size_t layer,
                                         std::size_t count, const Examples& training,
                                         Floats& parameters, ThreadPool& pool) {
  constexpr std::size_t kMaxRows = 2048;
  const std::vector<std::uint32_t> rows = training.inputs.SampleOfRows(kMaxRows);
  const std::vector<float> values =
      network.Activations(parameters, training.inputs, rows, layer, pool);
  const std::size_t units = network.layer(layer).shape.channels;
  const auto for_each_weight_out = [&](std::size_t unit, const auto& visit) {
    ForEachReader(network, layer, [&](std::size_t reader, std::size_t first) {
      const Affine& affine = network.layer(reader).affines[0];
      for (std::size_t k = 0; k < affine.units; ++k) {
        visit(parameters[affine.OffsetOf(first + unit, k)], parameters[affine.biases + k]);
      }
    });
  };
  std::vector<double> means(units);
  std::vector<double> saliencies(units);
  for (std::size_t i = 0; i < values.size(); ++i) {
    means[i % units] += values[i] / static_cast<double>(rows.size());
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    saliencies[i % units] += std::pow(values[i] - means[i % units], 2);
  }
  for (std::size_t unit = 0; unit < units; ++unit) {
    double squares = 0;
    for_each_weight_out(unit, [&](float weight, float /*bias*/) { squares += weight * weight; });
    saliencies[unit] *= squares;
  }
  std::vector<std::size_t> order = Identity(units);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t unit) { return saliencies[unit]; });
  const bool monotone = !training.monotone.empty();
  if (monotone) MatchDirections(UnitDirections(network, training.monotone), layer, count, order);
  for (const std::size_t unit : std::span(order).subspan(count)) {
    for_each_weight_out(
        unit, [&](float weight, float& bias) { bias += static_cast<float>(weight * means[unit]); });
  }
  order.resize(count);
  if (!monotone) std::ranges::sort(order);
  return order;
}

// Keeps `fraction` of the units that each layer had in the unpruned net `first`.
EnsembleGroup WithFewerUnits(EnsembleGroup group, const Network& first, double fraction,
                             const Examples& training, ThreadPool& pool) {
  for (const std::size_t layer : ResizableLayers(first, "--prune-by units")) {
    const auto units = static_cast<double>(first.layer(layer).shape.channels);
    const auto count = static_cast<std::size_t>(std::max(1.0, std::round(fraction * units)));
    std::vector<Origins> origins;
    origins.reserve(group.members.size());
    for (Floats& parameters : group.members) {
      origins.push_back(
          {{layer, KeepMostSalient(group.network, layer, count, training, parameters, pool)}});
    }
    group = Resized(group, origins, 0);
  }
  return group;
}

// Global magnitude pruning: keeps the largest `fraction` of the weights, across all layers.
void ZeroSmallest(const Network& network, double fraction, Floats& parameters) {
  std::vector<std::pair<float, std::size_t>> sizes;
  ForEachTrainableWeight(network,
                         [&](std::size_t at) { sizes.emplace_back(std::abs(parameters[at]), at); });
  const auto kept = sizes.end() - std::lround(fraction * static_cast<double>(sizes.size()));
  std::ranges::nth_element(sizes, kept);
  std::for_each(sizes.begin(), kept, [&](const auto& small) { parameters[small.second] = 0; });
}

EnsembleGroup CopyOf(const EnsembleGroup& group) {
  EnsembleGroup copy{group.options, group.network};
  for (const Floats& member : group.members) copy.members.emplace_back(std::span(member));
  return copy;
}

// Runs stages one after another, and combines their results into those of a single run.
class Stages {
 public:
  Stages(const Stage& stage, const FitContext& context) : stage_(stage), context_(context) {}

  // Runs a stage for at most `fraction` of the remaining time. Returns whether its nets are usable.
  bool Run(std::span<EnsembleGroup> groups, double fraction) {
    std::optional<double> seconds = context_.seconds;
    if (seconds) seconds = (*seconds - clock_.Seconds()) * fraction;
    last_ = stage_(groups, seconds);
    last_.report.kept_epoch += all_.report.epochs;
    all_.report.epochs += last_.report.epochs;
    Append(all_.curves.training, last_.curves.training);
    Append(all_.curves.validation, last_.curves.validation);
    if (last_.report.stop == StopReason::kTimeLimit || WasAborted(last_.report.stop)) {
      interruption_ = Worse(interruption_, last_.report.stop);
    }
    return !WasAborted(last_.report.stop) && !groups[0].members.empty();
  }

  // Records that the latest stage's nets are the best so far.
  void Keep() {
    all_.report.kept_epoch = last_.report.kept_epoch;
    all_.report.stop = last_.report.stop;
    all_.out_of_fold = std::move(last_.out_of_fold);
  }

  [[nodiscard]] double LastLoss() const {
    const std::vector<double>& losses = last_.curves.validation;
    return losses.empty() ? INFINITY : std::ranges::min(losses);
  }
  [[nodiscard]] bool OutOfTime() const { return interruption_ == StopReason::kTimeLimit; }

  FittedPredictor Finish() {
    all_.report.stop = Worse(all_.report.stop, interruption_);
    if (WasAborted(interruption_)) all_.out_of_fold = {};
    return std::move(all_);
  }

 private:
  const Stopwatch clock_;
  const Stage& stage_;
  const FitContext& context_;
  FittedPredictor last_;
  FittedPredictor all_;
  StopReason interruption_ = StopReason::kEpochs;
};

}  // namespace

FittedPredictor Grow(std::vector<EnsembleGroup>& groups, const Stage& stage,
                     const FitContext& context) {
  const std::size_t layer = ResizableLayers(groups[0].network, "--grow").back();
  Stages stages(stage, context);
  bool usable = stages.Run(groups, 1);
  stages.Keep();
  double best = stages.LastLoss();
  std::vector<EnsembleGroup> trial = Mapped(groups, CopyOf);
  for (int idle = 0; usable && idle < kPatience && !stages.OutOfTime() &&
                     std::cmp_less(trial[0].network.layer(layer).cols(), groups[0].options.grow);) {
    for (EnsembleGroup& group : trial) group = WithOneMoreUnit(group, layer, context.seed);
    usable = stages.Run(trial, 1);
    const bool better = usable && stages.LastLoss() < best - std::max(0.01 * best, 1e-4);
    idle = better ? 0 : idle + 1;
    if (!better) continue;
    best = stages.LastLoss();
    stages.Keep();
    groups = Mapped(trial, CopyOf);
  }
  return stages.Finish();
}

FittedPredictor Prune(std::vector<EnsembleGroup>& groups, const Examples& training,
                      const Stage& stage, const FitContext& context) {
  const Options options = groups[0].options;
  const std::vector<Network> first = Mapped(groups, &EnsembleGroup::network);
  for (const Network& network : first) {
    // A net whose units cannot be pruned is refused before any training.
    if (options.prunes_units) ResizableLayers(network, "--prune-by units");
  }
  Stages stages(stage, context);
  bool usable = stages.Run(groups, 0.5);
  stages.Keep();
  for (int round = 1; usable && round <= kPruningRounds; ++round) {
    const double fraction =
        std::pow(1 - options.prune, static_cast<double>(round) / kPruningRounds);
    std::vector<EnsembleGroup> trial;
    for (const EnsembleGroup& group : groups) {
      // A cancellation is left to the next stage, which then keeps the previous stage's nets.
      const Control uncancellable;
      ThreadPool alone(uncancellable);
      EnsembleGroup& own = trial.emplace_back(
          options.prunes_units
              ? WithFewerUnits(CopyOf(group), first[trial.size()], fraction, training, alone)
              : CopyOf(group));
      own.options.epochs = (*options.epochs - 1) / kPruningRounds + 1;
      for (Floats& parameters : own.members) {
        if (!options.prunes_units) ZeroSmallest(own.network, fraction, parameters);
      }
    }
    usable = stages.Run(trial, 1.0 / (kPruningRounds + 1 - round));
    if (!usable) break;
    stages.Keep();
    groups = std::move(trial);
  }
  return stages.Finish();
}

}  // namespace lamella::net
