#pragma once

// The parameters that training starts from.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "net/graph/network.h"

namespace lamella::net {

// Those that the blueprint gives, and otherwise random ones: within +-range if there is one. The
// buffer has at least that size. The embedding is left at zero.
Floats FirstParameters(const Network& network, std::uint64_t seed, std::optional<double> range = {},
                       std::size_t size = 0);

// A buffer of that size with 0 for each link that the blueprint masks, and 1 elsewhere. With
// `pruned`, its weights that are zero are masked too. Empty if there is nothing to mask.
Floats MaskOf(const Network& network, std::size_t size, const Floats* pruned = nullptr);

// Calls visit(offset) for each weight that may learn, once.
template <class Visit>
void ForEachFreeWeight(const Network& network, const Visit& visit) {
  for (const Weights& weights : network.graph().weights) {
    const std::size_t owner = weights.users[0];
    for (std::size_t i = 0; network.layers()[owner].learns && i < network.InputsOf(owner); ++i) {
      for (std::size_t unit = 0; unit < weights.units; ++unit) {
        visit(network.OffsetOf(owner, i, unit));
      }
    }
  }
}

}  // namespace lamella::net
