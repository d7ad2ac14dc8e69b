#pragma once

// A slow reference implementation of a net in double precision, written straight from its
// blueprint. It takes nothing from the real layers but the offsets of their parameters.

#include <span>
#include <vector>

#include "net/graph/network.h"

namespace lamella::test {

// Returns the logits for one row of inputs. The data's columns must be named "0", "1" and so on.
std::vector<double> ReferenceLogits(const net::Network& network, std::span<const double> parameters,
                                    const std::vector<double>& inputs,
                                    net::Activation default_activation);

// Returns the weighted sum of the rows' losses, including the loss on any target derivatives.
double ReferenceLoss(const net::Network& network, std::span<const double> parameters,
                     const Examples& examples, const net::Options& options);

}  // namespace lamella::test
