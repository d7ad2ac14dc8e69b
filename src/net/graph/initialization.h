#pragma once

// The initial parameters of a feed-forward net, and the mask that keeps some of its weights at zero
// throughout training.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "net/graph/network.h"

namespace lamella::net {

// Returns a buffer of at least `size` floats, with the values that the blueprint gives and random
// values elsewhere. These lie within +-range, which by default follows from each layer's fan-in.
// The embedding's tables are left at zero.
Floats InitialParameters(const Network& network, std::uint64_t seed,
                         std::optional<double> range = {}, std::size_t size = 0);

// Returns `size` floats, with 0 for each weight that the blueprint masks and 1 elsewhere. Weights
// that are zero in `pruned` are masked too. The result is empty if there is nothing to mask.
Floats MaskOf(const Network& network, std::size_t size, const Floats* pruned = nullptr);

// Calls visit(offset) once for each weight that is not frozen. Biases are left out.
template <class Visit>
void ForEachTrainableWeight(const Network& network, const Visit& visit) {
  for (const auto& layer : network.graph().layers) {
    if (!layer->learns) continue;
    for (const Affine& affine : layer->affines) affine.ForEachOwnWeight(visit);
  }
}

}  // namespace lamella::net
