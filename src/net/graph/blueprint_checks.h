#pragma once

// Validation of a blueprint, and the questions that can be answered about it before there is any
// data. Sizes are checked later, by GraphBuilder.

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/diagnostics.h"
#include "lamella/net/blueprint.h"
#include "net/options.h"

namespace lamella::net {

inline constexpr std::string_view kInputName = "input";
inline constexpr std::string_view kOutputName = "output";

// Both throw UsageError, with the layer's name and line before the message.
[[noreturn]] void FailAt(const LayerPlan& plan, const Message& fault);
template <class First, class... Rest>
[[noreturn]] void FailAt(const LayerPlan& plan, MessageFormat<First, Rest...> fault, First&& first,
                         Rest&&... rest) {
  FailAt(plan, MakeMessage<First, Rest...>(fault, std::forward<First>(first),
                                           std::forward<Rest>(rest)...));
}

// Returns the layers in topological order, with the output last. Throws UsageError for a fault such
// as a cycle, a missing key or a layer that does not lead to the output.
std::vector<LayerPlan> CheckedAndSorted(const std::vector<LayerPlan>& layers);

// Returns the blueprint of --net, or else a stack of dense layers with the sizes of --hidden.
Blueprint BlueprintOf(const Options& options);

// Both return the activation that a plan names, or nothing if it leaves the choice to the options.
std::optional<Activation> ActivationOf(const LayerPlan& hidden);
std::optional<OutputActivation> OutputActivationOf(const LayerPlan& output);

// Whether training changes the layer's parameters. Hidden threshold units have a zero derivative,
// so they count as frozen.
bool Learns(const LayerPlan& plan);

// Whether --epochs and --net leave any parameter to train.
bool HasSomethingToLearn(const Options& options);
// Whether --net gives the initial weights of any layer.
bool GivesWeights(const Options& options);

}  // namespace lamella::net
