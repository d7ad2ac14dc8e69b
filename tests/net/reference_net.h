#pragma once

// A net in plain double, straight from its blueprint. Of the engine it uses only the places of the
// weights.

#include <span>
#include <vector>

#include "net/graph/network.h"

namespace lamella::test {

// The last layer's sums for a row of inputs. A plan's columns are named by their place from 0.
std::vector<double> ReferenceSums(const net::Network& network, std::span<const double> parameters,
                                  const std::vector<double>& inputs, net::Activation usual);

// The weighted sum of the rows' losses, with that weight on the errors of their slopes.
double ReferenceLoss(const net::Network& network, std::span<const double> parameters,
                     const Examples& examples, const net::Options& options);

}  // namespace lamella::test
