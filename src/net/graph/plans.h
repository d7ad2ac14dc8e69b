#pragma once

// What can be said of a net's layers before there is any data.

#include <optional>
#include <string_view>
#include <vector>

#include "lamella/net/blueprint.h"
#include "net/options.h"

namespace lamella::net {

inline constexpr std::string_view kInputName = "input";
inline constexpr std::string_view kOutputName = "output";

// Throws UsageError, with the layer's place.
[[noreturn]] void FailAt(const LayerPlan& plan, std::string_view fault);

// With each layer after those that it takes from, and the output last.
std::vector<LayerPlan> CheckedAndSorted(std::vector<LayerPlan> layers);

// That of --net, or else a stack with the layers of --hidden.
Blueprint BlueprintOf(const Options& options);

// Nothing if the plan leaves it to the options.
std::optional<Activation> ActivationOf(const LayerPlan& hidden);
std::optional<OutputActivation> OutputActivationOf(const LayerPlan& output);

// Hidden threshold units have no slope, so they are as good as frozen.
bool Learns(const LayerPlan& plan);

// These two go by --net and --epochs alone.
bool HasSomethingToLearn(const Options& options);
bool GivesWeights(const Options& options);

}  // namespace lamella::net
