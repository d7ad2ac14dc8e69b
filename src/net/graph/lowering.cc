#include "net/graph/lowering.h"

#include <algorithm>
#include <cmath>
#include <map>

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

Value ExpressSums(const Recurrent& net, const Floats& parameters, Value x, Value& context) {
  std::map<std::string, std::vector<double>> arrays;
  for (const auto& [name, shape, offsets] : net.Arrays()) {
    std::vector<double>& own = arrays[name];
    own.resize(offsets.size());
    const std::size_t inputs = offsets.size() / shape[0];
    for (std::size_t at = 0; at < own.size(); ++at) {
      own[at % inputs * shape[0] + at / inputs] = parameters[offsets[at]];
    }
  }
  const auto affine = [&](const std::string& name, Value from) {
    const std::vector<double>& biases = arrays[name + ".bias"];
    return MatMul(from, arrays[name + ".weight"], biases.size(), ops::Type::kFloat) + biases;
  };
  const Cell::Plan& plan = net.plan();
  if (plan.kind == CellKind::kGru) {
    const Value a = affine("input", x);
    const Value b = affine("state", context);
    const std::size_t units = plan.units;
    const Value gates = Sigmoid((a + b).Slice(0, 2 * units));
    const Value n =
        Tanh(a.Slice(2 * units, units) + gates.Slice(0, units) * b.Slice(2 * units, units));
    context = n + gates.Slice(units, units) * (context - n);
    return affine("output", context) * arrays["sharpness"];
  }
  const Value seen = ops::Concat({x, context});
  const Value hidden = LowerActivation(plan.activation, affine("hidden", seen));
  const Value sums = affine("output", hidden);
  std::vector<double> rates(context.width);
  for (std::size_t k = 0; plan.kind == CellKind::kGamma && k < rates.size(); ++k) {
    rates[k] = 1 / (1 + std::exp(-arrays["decay"][k % plan.inputs]));
  }
  context = plan.kind == CellKind::kElman ? hidden
            : plan.kind == CellKind::kJordan
                ? context * double{plan.decay} + net.outputs().LowerActivations(sums)
                : context + (seen.Slice(0, context.width) - context) * rates;
  return sums * arrays["sharpness"];
}

}  // namespace lamella::net
