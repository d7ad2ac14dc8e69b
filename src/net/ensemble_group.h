#pragma once

// An ensemble of feed-forward nets is made of groups, and the members of a group share their
// architecture and options. There is usually one group. With --twins there are two of equal size: a
// "flexible" one that fits the rows closely, and a more regularised "smooth" one. Their errors
// differ, so their mean is better than either.

#include <span>
#include <vector>

#include "base/aligned.h"
#include "net/graph/network.h"
#include "net/options.h"
#include "net/train/objective.h"

namespace lamella::net {

struct EnsembleGroup {
  Options options;  // `members`, `hidden`, `bend` and `label_smoothing` are this group's own
  Network network;
  std::vector<Floats> members;  // the parameters of each member, once it is trained
};

// Returns the groups, without members. Requires that no option that shapes the nets is still
// "auto".
std::vector<EnsembleGroup> MakeGroups(const Options& options, const InputShape& inputs,
                                      const OutputSpecs& targets, const Knots& knots);

// Returns the training loop's view of the groups, which refers to them.
std::vector<MemberGroup> MemberGroupsOf(std::span<EnsembleGroup> groups);

}  // namespace lamella::net
