#pragma once

#include <vector>

#include "base/aligned.h"
#include "net/graph/network.h"
#include "net/options.h"

namespace lamella::net {

// The members of an ensemble that are alike. With twins there are two breeds of one size: a bold
// one that follows the rows closely, and then a smooth one. They err in different ways, so their
// mean is better than either.
struct EnsembleGroup {
  Options options;  // its own members, layers, bend and smoothing
  Network network;
  std::vector<Floats> members;  // their parameters, once they are fitted
};

// Requires that no option that shapes the nets is still "auto".
std::vector<EnsembleGroup> MakeGroups(const Options& options, const InputShape& inputs,
                                      const OutputSpecs& targets, const Knots& knots);

}  // namespace lamella::net
