#pragma once

// Ranks attributes by their mutual information with the targets, without fitting a model. Feature
// selection uses the ranking as a filter, and permutation importance uses it to choose which
// attributes of a wide table to measure.

#include <span>
#include <vector>

#include "features/encoders/column_encoder.h"
#include "features/examples.h"

namespace lamella {

// Returns each attribute's estimated mutual information with the targets in nats, less a
// significance threshold. Were all the attributes noise, any of them would score above zero only 1%
// of the time.
std::vector<double> Relevance(const Examples& examples, std::span<const Attribute> attributes,
                              ThreadPool& pool);

// Returns the attributes in order of descending score. Ties keep their order.
std::vector<Attribute> Ranked(std::span<const Attribute> attributes,
                              std::span<const double> scores);

}  // namespace lamella
