#include "net/graph/lowering.h"

#include <vector>

namespace lamella::net {

using ops::Value;

Value ExpressSums(std::span<const EnsembleGroup> groups, const ops::Row& row) {
  const Embedding& embedding = groups[0].network.embedding();
  const auto places = embedding.empty() ? Embedding::LoweredPlaces() : embedding.LowerPlaces(row);
  Value total;
  double count = 0;
  for (const auto& [options, network, members] : groups) {
    for (const Floats& parameters : members) {
      const Value input = embedding.empty()
                              ? row.all
                              : ops::Concat({embedding.Lower(parameters, places), row.sparse});
      std::vector<Value> no_states(network.last() + 1);
      const Value logits = network.graph().Lower(parameters, input, no_states);
      total = count++ == 0 ? logits : total + logits;
    }
  }
  return total / count;
}

}  // namespace lamella::net
