#pragma once

#include <span>
#include <vector>

#include "net/ensemble_group.h"
#include "net/train/objective.h"

namespace lamella::net {

// Feed-forward nets, whose lessons are rows. They keep references to the groups. Weights that are
// zero at a given start stay so if the options prune weights.
std::vector<MemberGroup> MemberGroupsOf(std::span<EnsembleGroup> groups);

}  // namespace lamella::net
