#include "net/layers/gather.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "base/append.h"
#include "base/strings.h"
#include "net/graph/blueprint_checks.h"
#include "net/layers/registry.h"
#include "net/layers/route.h"

namespace lamella::net {
namespace {

class GatherLayer final : public Layer {
 public:
  GatherLayer(const MapShape& own_shape, std::size_t own_rows) {
    shape = own_shape;
    rows = own_rows;
  }

  void Connect(std::size_t source, Route route) {
    route.Compact();
    sources.push_back(source);
    routes_.push_back(std::move(route));
  }

  // Divides both layers' values into `parts` equal parts, and sends each part of the source to the
  // same part of this layer, starting `offset` values into it.
  void Connect(const Layer& source, std::size_t parts, std::size_t offset) {
    const std::size_t count = source.shape.size() / parts;
    Route route(source.cols(), cols());
    for (std::size_t part = 0; part < parts; ++part) {
      route.Add(part * count, part * (shape.size() / parts) + offset, count);
    }
    Connect(source.index, std::move(route));
  }

  void Forward(const Batch& batch, const Epilogue& epilogue, kernels::View out) const override {
    kernels::Clear(out);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      kernels::AddRuns(routes_[i].runs(), batch.examples.size(), batch.Values(sources[i]), out);
    }
    epilogue.Apply(out);
  }

  void AddInputGradient(const Batch& batch, std::size_t source,
                        kernels::View gradient) const override {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] != source) continue;
      kernels::AddRunsBackward(routes_[i].runs(), batch.examples.size(), gradient,
                               batch.Deltas(index));
    }
  }

  [[nodiscard]] ops::Value Lower(const Lowering& lowering, ops::Value& /*state*/) const override {
    ops::Value total;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const ops::Value term = routes_[i].Lower(lowering.values[sources[i]], rows);
      total = i == 0 ? term : total + term;
    }
    return total;
  }

  [[nodiscard]] bool HasTangent() const override { return true; }

 private:
  std::vector<Route> routes_;  // one for each source
};

std::size_t TotalSize(const std::vector<const Layer*>& layers) {
  std::size_t size = 0;
  for (const Layer* layer : layers) size += layer->shape.size();
  return size;
}

// Puts the sources side by side at each of `positions` positions.
std::unique_ptr<Layer> Concatenation(GraphBuilder& builder,
                                     const std::vector<const Layer*>& sources,
                                     std::size_t positions, const MapShape& shape,
                                     std::size_t rows) {
  auto layer = std::make_unique<GatherLayer>(shape, rows);
  builder.CountValues(rows, layer->cols());
  for (std::size_t offset = 0; const Layer* source : sources) {
    layer->Connect(*source, positions, offset);
    offset += source->shape.size() / positions;
  }
  return layer;
}

// Returns the shape that the plan's key `shape` gives, or else `natural`.
MapShape Reshaped(const LayerPlan& plan, const MapShape& natural) {
  const std::vector<std::size_t>& sizes = plan.shape;
  if (sizes.empty()) return natural;
  const MapShape shape{sizes[0], sizes.size() > 2 ? sizes[1] : 1, sizes.back()};
  if (shape.size() == natural.size()) return shape;
  FailAt(plan, "its shape has {} values, but it takes {}", shape.size(), natural.size());
}

const InputColumn& FindColumn(const LayerPlan& plan, const InputShape& inputs,
                              const std::string& name) {
  const auto found = std::ranges::find(*inputs.columns, name, &InputColumn::name);
  if (found != inputs.columns->end()) return *found;
  FailAt(plan, "{} is not among the columns that are inputs, which are {}", Quoted(name),
         QuotedList(Mapped(*inputs.columns, &InputColumn::name)));
}

// Returns where the columns that a plan names lie among the values of the input layer, in the
// plan's order. Their missing-value indicators follow, unless the plan gives a shape.
std::vector<IndexRange> RangesOfColumns(const LayerPlan& plan, const InputShape& inputs,
                                        const Embedding& embedding) {
  const std::size_t width = embedding.empty() ? 1 : embedding.width();
  // The position of each categorical column's first input, and then that of the sparse inputs.
  std::vector<std::size_t> starts = {embedding.empty()
                                         ? inputs.numbers + inputs.missing_indicators.size()
                                         : inputs.numbers * width};
  for (const std::size_t own : inputs.category_counts) {
    starts.push_back(starts.back() + (embedding.empty() ? own : width));
  }
  std::vector<IndexRange> ranges;
  std::vector<IndexRange> indicators;
  for (const std::string& name : plan.from) {
    const auto& [own_name, numbers, categories, sparse, map] = FindColumn(plan, inputs, name);
    ranges.insert(ranges.end(), {{numbers.begin * width, numbers.end * width},
                                 {starts[categories.begin], starts[categories.end]},
                                 {starts.back() + sparse.begin, starts.back() + sparse.end}});
    const auto indicator_of = [&](std::size_t number) -> std::size_t {
      return inputs.numbers + (std::ranges::lower_bound(inputs.missing_indicators, number) -
                               inputs.missing_indicators.begin());
    };
    indicators.push_back({indicator_of(numbers.begin), indicator_of(numbers.end)});
  }
  if (embedding.empty() && plan.shape.empty()) Append(ranges, indicators);
  return ranges;
}

}  // namespace

// A single column keeps its width and height, and several are flattened.
std::unique_ptr<Layer> MakeColumns(GraphBuilder& builder) {
  const LayerPlan& plan = builder.plan();
  const std::vector<IndexRange> ranges =
      RangesOfColumns(plan, builder.inputs(), builder.embedding());
  std::size_t count = 0;
  for (const IndexRange& range : ranges) count += range.size();
  MapShape shape;
  if (plan.from.size() == 1) shape = FindColumn(plan, builder.inputs(), plan.from[0]).map;
  shape.channels = count / shape.positions();
  auto layer = std::make_unique<GatherLayer>(Reshaped(plan, shape), 1);
  builder.CountValues(1, layer->cols());
  Route route(builder.input().cols(), layer->cols());
  for (std::size_t to = 0; const IndexRange& range : ranges) {
    route.Add(range.begin, std::exchange(to, to + range.size()), range.size());
  }
  layer->Connect(0, std::move(route));
  return layer;
}

// Feature maps of equal width and height are concatenated along their channels. Any other sources
// are flattened.
std::unique_ptr<Layer> MakeJoin(GraphBuilder& builder) {
  const std::vector<const Layer*> sources = builder.Sources();
  MapShape shape = sources[0]->shape;
  const auto alike = [&](const Layer* source) {
    return source->shape.width == shape.width && source->shape.height == shape.height;
  };
  if (!std::ranges::all_of(sources, alike)) shape = {};
  shape.channels = TotalSize(sources) / shape.positions();
  return Concatenation(builder, sources, shape.positions(), Reshaped(builder.plan(), shape),
                       builder.plan().shape.empty() ? shape.positions() : 1);
}

std::unique_ptr<Layer> MakeSum(GraphBuilder& builder) {
  const LayerPlan& plan = builder.plan();
  const std::vector<const Layer*> sources = builder.Sources();
  const MapShape first = sources[0]->shape;
  auto layer = std::make_unique<GatherLayer>(first, sources[0]->rows);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const MapShape shape = sources[i]->shape;
    const bool both_are_maps = std::min(shape.positions(), first.positions()) > 1;
    if (both_are_maps ? shape != first : shape.size() != first.size()) {
      FailAt(plan, "it cannot add the {} units of {} to the {} of {}", shape.Text(),
             Quoted(plan.from[i]), first.Text(), Quoted(plan.from[0]));
    }
    builder.CountValues(layer->rows, layer->cols());  // each route takes memory
    layer->Connect(*sources[i], 1, 0);
  }
  return layer;
}

const Layer& WithRows(GraphBuilder& builder, const Layer& source, std::size_t rows) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the graph owns every layer
  if (source.rows == rows) return source;
  return builder.Add(Concatenation(builder, {&source}, 1, source.shape, rows));
}

const Layer& AsOneRow(GraphBuilder& builder, const std::vector<const Layer*>& sources) {
  if (sources.size() == 1) return WithRows(builder, *sources[0], 1);
  return builder.Add(Concatenation(builder, sources, 1, {.channels = TotalSize(sources)}, 1));
}

}  // namespace lamella::net
