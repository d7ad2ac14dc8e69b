#pragma once

// Makes a feed-forward net monotone in some of its inputs, by the signs of its weights alone.
//
// Each unit has a direction: as a constrained input moves the way that must not lower the
// prediction, the unit may only rise, may only fall, or stays constant. A weight between units of
// one direction is at least zero, one between opposite directions is at most zero, and a constant
// unit reads only constant units. If no activation ever decreases, each unit keeps its direction by
// induction over the layers, and the heads give the output units theirs (Head::DirectionOf).
//
// Rising ReLU units alone would make the net convex in a constrained input, and falling ones add
// the concave bends. Constant units are an unconstrained net of the other inputs. The result is an
// ordinary net, so prediction, the model file and the exports know nothing of the constraints.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "net/graph/network.h"
#include "net/optim/constraints.h"

namespace lamella::net {

class UnitDirections {
 public:
  using Direction = Head::Direction;

  // Keeps a reference to the network. `monotone` is Examples::monotone, and an embedding of a
  // constrained input must rise with it in every channel. Throws UsageError, naming the layer, if
  // the net cannot be made monotone.
  UnitDirections(const Network& network, std::span<const std::int8_t> monotone);

  // A hidden unit's direction depends on its index but not on the size of its layer, so units can
  // be added to the end of a layer, or dropped from it.
  [[nodiscard]] Direction Of(std::size_t layer, std::size_t unit) const {
    return directions_[layer][unit];
  }

  // Adds the constraints on the layers' weights. Requires that neither array is empty.
  void Constrain(Constraints& constraints) const;

  // Turns random initial weights, which are symmetric about zero, into ones of the right signs.
  void Orient(Floats& parameters) const;

 private:
  [[nodiscard]] std::vector<Direction> OfDense(const Layer& layer) const;
  [[nodiscard]] std::vector<Direction> OfWeightless(const Layer& layer) const;
  [[nodiscard]] bool Varies(std::size_t layer) const;

  // Calls visit(offset, from, to, count) for each weight from a unit that is not constant into one
  // that is not free. `count` is the number of such weights into the same unit.
  template <class Visit>
  void ForEachConstrainedWeight(const Visit& visit) const;

  const Network& network_;
  std::vector<std::vector<Direction>> directions_;  // of each value of each layer
};

}  // namespace lamella::net
