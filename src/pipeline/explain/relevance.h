#pragma once

#include <span>
#include <vector>

#include "features/attribute.h"
#include "features/examples.h"

namespace lamella {

// For each attribute, its mutual information with the targets in nats, less what chance would give
// the luckiest of them one time in a hundred. Above zero, then, it tells something.
std::vector<double> Relevance(const Examples& examples, std::span<const Attribute> attributes,
                              ThreadPool& pool);

// The attributes by falling score. Ties keep their order.
std::vector<Attribute> Ranked(std::span<const Attribute> attributes,
                              std::span<const double> scores);

}  // namespace lamella
