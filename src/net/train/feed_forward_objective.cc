#include "net/train/feed_forward_objective.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "net/graph/initialization.h"
#include "net/graph/monotone.h"

namespace lamella::net {

FeedForwardObjective::FeedForwardObjective(const Network& network, const Options& options,
                                           MemberInit init, ThreadPool& pool)
    : Objective(network, init.examples, pool),
      network_(network),
      monotone_(init.examples.monotone),
      rows_(std::move(init.rows)),
      pruned_(init.start.size() > 0 && options.prune > 0 && !options.prunes_units),
      embedding_(network.embedding(), network.BufferSize(), init.seed, options.bend, monotone_),
      parameters_(init.start.size() > 0 ? std::move(init.start)
                                        : RandomParameters(options, init.seed)),
      backprop_(network, parameters_, init.examples, pool,
                {BatchSize(options, rows_.size()), static_cast<float>(*options.dropout), init.seed,
                 *options.precision, static_cast<float>(options.slope_weight.value_or(0))},
                &embedding_) {
  // A unit that the net has just grown has weights of either sign.
  if (!monotone_.empty()) FeedForwardObjective::MakeConstraints().Project(parameters_);
}

Constraints FeedForwardObjective::MakeConstraints() const {
  const std::size_t size = parameters_.size();
  Constraints constraints{MaskOf(network_, size, pruned_ ? &parameters_ : nullptr)};
  if (monotone_.empty()) return constraints;
  if (constraints.mask.size() == 0) {
    constraints.mask = Floats(size);
    std::ranges::fill(constraints.mask, 1);
  }
  constraints.signs = Floats(size);
  UnitDirections(network_, monotone_).Constrain(constraints);
  embedding_.Constrain(constraints);
  return constraints;
}

Floats FeedForwardObjective::RandomParameters(const Options& options, std::uint64_t seed) const {
  Floats parameters =
      InitialParameters(network_, seed, options.initial_range, embedding_.BufferSize());
  if (!monotone_.empty()) UnitDirections(network_, monotone_).Orient(parameters);
  embedding_.Initialize(parameters);
  return parameters;
}

}  // namespace lamella::net
