#pragma once

// The Objective of a feed-forward net. Its samples are rows, and its gradient comes from Backprop.

#include <memory>

#include "base/parallel/thread_pool.h"
#include "net/graph/network.h"
#include "net/options.h"
#include "net/train/objective.h"

namespace lamella::net {

// Keeps references to the network, the examples and the pool. If the options prune weights, the
// objective's mask holds at zero every weight that is zero in `init.start`.
std::unique_ptr<Objective> MakeFeedForwardObjective(const Network& network, const Options& options,
                                                    MemberInit init, ThreadPool& pool);

}  // namespace lamella::net
