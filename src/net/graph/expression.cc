#include "net/graph/expression.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/append.h"

namespace lamella::net {
namespace {

using ops::Value;

Value Activated(Activation h, Value sums) {
  switch (h) {
    case Activation::kRelu:
      return ops::Apply(ops::Kind::kRelu, {sums});
    case Activation::kSigmoid:
      return Sigmoid(sums);
    case Activation::kTanh:
      return Tanh(sums);
    case Activation::kSilu:
      return sums * Sigmoid(sums);
    case Activation::kThreshold:
      return Less(0.0, sums);
    default:
      return sums;
  }
}

// Where each column of a row lies in the tables of an embedding, one after another.
struct TablePlaces {
  Value entries;
  Value onward;  // for each input of the first layer
};

TablePlaces PlacesIn(const Embedding& embedding, const ops::Row& row) {
  const Knots& knots = embedding.knots();
  const std::size_t most =
      knots.empty() ? 0 : std::ranges::max(knots, {}, &std::vector<float>::size).size();
  std::vector<double> firsts;
  std::vector<double> others;  // the entry of a gap, or of an unknown level
  std::vector<double> all_knots;
  std::vector<double> inner_knots;
  double first = 0;
  for (const auto& [table, entries, sparse] : embedding.columns()) {
    if (const std::size_t c = firsts.size(); c < knots.size()) {
      all_knots.insert(all_knots.end(), knots[c].begin(), knots[c].end());
      Append(all_knots, {0, 1});
      inner_knots.insert(inner_knots.end(), knots[c].begin() + 1, knots[c].end() - 1);
      inner_knots.resize(most * (c + 1), HUGE_VAL);
    }
    firsts.push_back(std::exchange(first, first + static_cast<double>(entries)));
    others.push_back(static_cast<double>(entries - 2));
  }
  const Value known = Equal(row.numbers, row.numbers);
  const Value x = Select(known, row.numbers, 0.0);
  const Value passed = Sum(1.0 - Less(Repeat(x, most), inner_knots), most);
  const Value own = ops::Concat({Select(known, passed, -1.0), row.codes});
  const Value entries = Select(Less(own, 0.0), others, own) + firsts;
  const Value of_numbers = entries.Slice(0, knots.size());
  const Value low = Take(all_knots, 1, of_numbers);
  const Value onward = Clamp((x - low) / (Take(all_knots, 1, of_numbers + 1.0) - low), 0, 1);
  return {entries, Repeat(ops::Concat({onward, row.codes * 0.0}), embedding.width())};
}

Value Embedded(const Embedding& embedding, const Floats& parameters, const TablePlaces& places) {
  std::vector<double> tables;
  for (const auto& [table, entries, sparse] : embedding.columns()) {
    Append(tables, std::span(parameters).subspan(table, entries * embedding.width()));
  }
  const Value both =
      Take(tables, embedding.width(), ops::Concat({places.entries, places.entries + 1.0}));
  const Value from = both.Slice(0, both.width / 2);
  return from + places.onward * (both.Slice(from.width, from.width) - from);
}

// For each unit at the end of a route, the one that it comes from.
std::vector<std::int32_t> SourcesAlong(const Route& route, std::size_t from_cols,
                                       std::size_t to_cols, std::size_t units) {
  using kernels::kPanel;
  const auto unit = [](std::size_t panel, std::size_t at, std::size_t cols) {
    return at / kPanel * cols + panel * kPanel + at % kPanel;
  };
  std::vector<std::int32_t> sources(units, -1);
  for (const kernels::CopyRun& run : route) {
    for (std::size_t i = 0; i < run.count; ++i) {
      sources.at(unit(run.to_panel, run.to + i, to_cols)) =
          static_cast<std::int32_t>(unit(run.from_panel, run.from + i, from_cols));
    }
  }
  return sources;
}

Value Pooled(const kernels::Pooling& pooling, const MapShape& shape, Value x) {
  const std::size_t patch = pooling.kernel_width * pooling.kernel_height;
  std::vector<std::int32_t> sources;
  for (std::size_t at = 0; at < shape.size() * patch; ++at) {
    const std::size_t position = at / patch / shape.channels;
    const std::size_t y =
        position / shape.width * pooling.kernel_height + at % patch / pooling.kernel_width;
    const std::size_t across =
        position % shape.width * pooling.kernel_width + at % pooling.kernel_width;
    sources.push_back(static_cast<std::int32_t>((y * pooling.width + across) * shape.channels +
                                                at / patch % shape.channels));
  }
  const Value patches = Gather(x, std::move(sources));
  return pooling.mean ? Sum(patches, patch) / static_cast<double>(patch)
                      : ReduceMax(patches, patch);
}

Value SumsOf(const Network& network, const Floats& parameters, std::size_t index,
             std::span<const Value> values) {
  const Layer& layer = network.layers()[index];
  const auto along = [&](const Layer::Link& link, std::size_t cols) {
    return Gather(values[link.from], SourcesAlong(link.route, network.layers()[link.from].cols(),
                                                  cols, layer.rows * cols));
  };
  Value x = values[layer.links[0].from];
  if (layer.kind == Layer::Kind::kPool) return Pooled(layer.pooling, layer.shape, x);
  if (layer.kind == Layer::Kind::kGather) {
    x = along(layer.links[0], layer.cols());
    for (const Layer::Link& link : std::span(layer.links).subspan(1)) {
      x = x + along(link, layer.cols());
    }
    return x;
  }
  const std::size_t inputs = network.InputsOf(index);
  const std::size_t units = layer.shape.channels;
  x = layer.kind == Layer::Kind::kWindow ? along(layer.links[0], inputs) : x.Slice(0, inputs);
  std::vector<double> weights(inputs * units);
  for (std::size_t at = 0; at < weights.size(); ++at) {
    weights[at] = parameters[network.OffsetOf(index, at / units, at % units)];
  }
  std::vector<double> biases(layer.shape.size());
  for (std::size_t at = 0; at < biases.size(); ++at) {
    biases[at] = parameters[layer.biases + at % units];
  }
  return MatMul(x, std::move(weights), units, ops::Type::kFloat) + std::move(biases);
}

}  // namespace

Value ExpressSums(std::span<const EnsembleGroup> breeds, const ops::Row& row) {
  const Embedding& embedding = breeds[0].network.embedding();
  const TablePlaces places = embedding.empty() ? TablePlaces() : PlacesIn(embedding, row);
  Value total;
  double count = 0;
  for (const auto& [options, network, members] : breeds) {
    for (const Floats& parameters : members) {
      std::vector<Value> values = {
          embedding.empty() ? row.all
                            : ops::Concat({Embedded(embedding, parameters, places), row.sparse})};
      for (const Layer& layer : network.layers().subspan(1)) {
        values.push_back(
            Activated(layer.activation, SumsOf(network, parameters, values.size(), values)));
      }
      total = count++ == 0 ? values.back() : total + values.back();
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
  const Value hidden = Activated(plan.activation, affine("hidden", seen));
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
