#include "net/graph/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"
#include "net/graph/input_places.h"
#include "net/graph/plans.h"

namespace lamella::net {
namespace {

using Kind = Layer::Kind;

// Up to this many sparse inputs are spelled out, and so get exactly the steps of dense ones.
constexpr std::size_t kMostSpelledOut = 1024;

// That one example takes in all the layers after the input, with what their windows see.
constexpr double kMostValues = 1 << 26;

// Only a plain first layer can take sparse inputs as they are.
bool KeepsInputsSparse(const Blueprint& blueprint) {
  const LayerPlan& first = blueprint.layers.front();
  const auto touches = [&](const LayerPlan& plan) {
    return plan.kind == LayerKind::kColumns || std::ranges::count(plan.from, kInputName) > 0 ||
           plan.tie == first.name;
  };
  return first.kind == LayerKind::kDense && first.from.size() == 1 && first.tie.empty() &&
         Learns(first) &&
         std::none_of(blueprint.layers.begin() + 1, blueprint.layers.end(), touches);
}

MapShape Listed(std::size_t units) { return {.channels = units}; }

class Builder {
 public:
  Builder(const Blueprint& blueprint, const InputShape& inputs, const Embedding& embedding,
          std::size_t outputs, Activation usual)
      : plans_(blueprint.layers), places_(inputs, embedding), outputs_(outputs), usual_(usual) {
    graph_.inputs = places_.count();
    graph_.buffer_size = embedding.BufferSize();
    if (inputs.sparse > kMostSpelledOut && KeepsInputsSparse(blueprint)) {
      graph_.sparse.inputs = inputs.sparse;
    }
    // With no dense input, it gets one that is always zero.
    const std::size_t dense = std::max<std::size_t>(graph_.inputs - graph_.sparse.inputs, 1);
    graph_.layers.push_back({.kind = Kind::kInput,
                             .shape = places_.Map().value_or(Listed(dense)),
                             .needs_deltas = !embedding.empty()});
    by_name_[kInputName] = 0;
  }

  Graph Build() && {
    for (std::size_t i = 0; i < plans_.size(); ++i) {
      plan_ = &plans_[i];
      Layer layer = Make();
      layer.plan = i;
      layer.learns = Learns(*plan_);
      if (plan_->name != kOutputName) {
        layer.activation =
            ActivationOf(*plan_).value_or(layer.HasWeights() ? usual_ : Activation::kLinear);
      }
      by_name_[plan_->name] = Add(std::move(layer));
    }
    const std::size_t last = graph_.layers.size() - 1;
    if (const MapShape shape = At(last).shape; shape.size() != outputs_) {
      Refuse("it has {}, but the targets need {}; a quantity (see --task) needs one",
             Count(shape.size(), "unit"), outputs_);
    }
    AsOneRow({last});
    SettleTies();
    DeferActivations();
    if (SparseWeights& sparse = graph_.sparse; sparse.inputs > 0) {
      sparse.stride = kernels::Padded(At(1).cols());
      sparse.offset = Reserve(sparse.inputs * sparse.stride);
    }
    return std::move(graph_);
  }

 private:
  template <class... Args>
  [[noreturn]] void Refuse(fmt::format_string<Args...> fault, Args&&... args) const {
    FailAt(*plan_, fmt::format(fault, std::forward<Args>(args)...));
  }

  // Flags are easy to overlook when counting inputs.
  [[nodiscard]] std::string_view Hint() const {
    return places_.HasFlags()
               ? "; a number with gaps also has a flag, unless columns(...) gives a shape"
               : "";
  }

  [[nodiscard]] const Layer& At(std::size_t index) const { return graph_.layers[index]; }

  std::size_t Reserve(std::size_t floats) {
    return std::exchange(graph_.buffer_size, graph_.buffer_size + floats);
  }

  // It comes before the routes are made, whose size follows.
  void Afford(std::size_t rows, std::size_t cols) {
    values_ += static_cast<double>(rows) * static_cast<double>(kernels::Padded(cols));
    if (values_ > kMostValues) Refuse("a row would take over {:.0f} values by here", kMostValues);
  }

  std::size_t Add(Layer layer) {
    const std::size_t index = graph_.layers.size();
    layer.needs_deltas = layer.learns;
    for (const Layer::Link& link : layer.links) {
      std::vector<std::size_t>& readers = graph_.layers[link.from].readers;
      if (readers.empty() || readers.back() != index) readers.push_back(index);
      layer.needs_deltas |= At(link.from).needs_deltas;
    }
    graph_.layers.push_back(std::move(layer));
    return index;
  }

  Layer Make() {
    if (plan_->kind == LayerKind::kColumns) return Columns();
    std::vector<std::size_t> sources;
    sources.reserve(plan_->from.size());
    for (const std::string& name : plan_->from) sources.push_back(by_name_.at(name));
    switch (plan_->kind) {
      case LayerKind::kDense:
        return Dense(AsOneRow(sources));
      case LayerKind::kWindow:
        return Window(sources[0]);
      case LayerKind::kJoin:
        return Join(sources);
      case LayerKind::kSum:
        return Sum(sources);
      default:
        return Pool(sources[0]);
    }
  }

  [[nodiscard]] MapShape Reshaped(const MapShape& natural) const {
    const std::vector<std::size_t>& sizes = plan_->shape;
    if (sizes.empty()) return natural;
    const MapShape shape{sizes[0], sizes.size() > 2 ? sizes[1] : 1, sizes.back()};
    if (shape.size() == natural.size()) return shape;
    Refuse("its shape has {} values, but it takes {}", shape.size(), natural.size());
  }

  Layer Columns() {
    const InputPlaces::Chosen chosen = places_.Choose(*plan_);
    Layer layer{.shape = Reshaped(chosen.shape)};
    Afford(1, layer.cols());
    RouteBuilder route(At(0).cols(), layer.cols());
    for (std::size_t to = 0; const IndexRange& stretch : chosen.stretches) {
      route.Add(stretch.begin, std::exchange(to, to + stretch.size()), stretch.size());
    }
    layer.links = {{0, route.Finish()}};
    return layer;
  }

  // A gather that puts the sources side by side at each of `parts` positions.
  Layer ParallelFits(const std::vector<std::size_t>& sources, std::size_t parts, MapShape shape,
                     std::size_t rows) {
    Layer layer{.shape = shape, .rows = rows};
    Afford(rows, layer.cols());
    for (std::size_t to = 0; const std::size_t source : sources) {
      const std::size_t count = At(source).shape.size() / parts;
      RouteBuilder route(At(source).cols(), layer.cols());
      for (std::size_t part = 0; part < parts; ++part) {
        route.Add(part * count, part * (shape.size() / parts) + to, count);
      }
      layer.links.push_back({source, route.Finish()});
      to += count;
    }
    return layer;
  }

  [[nodiscard]] std::size_t UnitsIn(const std::vector<std::size_t>& sources) const {
    std::size_t units = 0;
    for (const std::size_t source : sources) units += At(source).shape.size();
    return units;
  }

  std::size_t AsOneRow(const std::vector<std::size_t>& sources) {
    if (sources.size() > 1) return Add(ParallelFits(sources, 1, Listed(UnitsIn(sources)), 1));
    return At(sources[0]).rows == 1 ? sources[0]
                                    : Add(ParallelFits(sources, 1, At(sources[0]).shape, 1));
  }

  // Maps of one size pool their channels.
  Layer Join(const std::vector<std::size_t>& sources) {
    MapShape shape = At(sources[0]).shape;
    const auto alike = [&](std::size_t source) {
      return At(source).shape.width == shape.width && At(source).shape.height == shape.height;
    };
    if (!std::ranges::all_of(sources, alike)) shape = {};
    shape.channels = UnitsIn(sources) / shape.positions();
    return ParallelFits(sources, shape.positions(), Reshaped(shape),
                        plan_->shape.empty() ? shape.positions() : 1);
  }

  Layer Sum(const std::vector<std::size_t>& sources) {
    Layer layer{.shape = At(sources[0]).shape, .rows = At(sources[0]).rows};
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const MapShape shape = At(sources[i]).shape;
      const bool maps = std::min(shape.positions(), layer.shape.positions()) > 1;
      if (maps ? shape != layer.shape : shape.size() != layer.shape.size()) {
        Refuse("it cannot add the {} units of {} to the {} of {}", shape.Text(),
               Quoted(plan_->from[i]), layer.shape.Text(), Quoted(plan_->from[0]));
      }
      layer.links.push_back(ParallelFits({sources[i]}, 1, layer.shape, layer.rows).links[0]);
    }
    return layer;
  }

  // One size serves both axes of an image.
  [[nodiscard]] std::pair<Slide, Slide> SlidesOver(const MapShape& map) const {
    if (map.positions() == 1) {
      Refuse("{} has no positions to slide over; give it a shape in columns(...) or join(...)",
             Quoted(plan_->from[0]));
    }
    const std::vector<std::size_t>& size = plan_->size;
    const std::vector<std::size_t> stride =
        plan_->stride.empty() ? std::vector<std::size_t>{1} : plan_->stride;
    const Slide across{size[0], stride[0], plan_->padded};
    const Slide down{size.size() > 1 || map.height > 1 ? size.back() : 1, stride.back(),
                     plan_->padded};
    if (!plan_->padded && (across.size > map.width || down.size > map.height)) {
      Refuse("its size of {}x{} does not fit the {}x{} positions of {}", across.size, down.size,
             map.width, map.height, Quoted(plan_->from[0]));
    }
    return {across, down};
  }

  Layer Pool(std::size_t source) {
    const MapShape map = At(source).shape;
    const auto [across, down] = SlidesOver(map);
    if (At(source).rows == 1) source = Add(ParallelFits({source}, 1, map, map.positions()));
    const MapShape shape{map.width / across.size, map.height / down.size, map.channels};
    Afford(shape.positions(), shape.channels);
    return {.kind = Kind::kPool,
            .shape = shape,
            .rows = shape.positions(),
            .links = {{source}},
            .pooling = {map.width, map.height, across.size, down.size,
                        plan_->kind == LayerKind::kMeanPool}};
  }

  Layer Window(std::size_t source) {
    const MapShape map = At(source).shape;
    const auto [across, down] = SlidesOver(map);
    Layer layer{.kind = Kind::kWindow,
                .shape = {across.StopsIn(map.width), down.StopsIn(map.height)},
                .field = {across.size, down.size, map.channels}};
    layer.rows = layer.shape.positions();
    Afford(layer.rows, layer.field.size());
    layer.links = {{source, Unfolding(map, At(source).cols(), across, down)}};
    return WithWeights(std::move(layer));
  }

  Layer Dense(std::size_t source) {
    return WithWeights({.kind = Kind::kDense, .links = {{source}}, .field = At(source).shape});
  }

  [[nodiscard]] std::size_t UnitsOf(const Layer& layer) const {
    if (plan_->units > 0) return plan_->units;
    if (!plan_->weights.empty()) return plan_->weights.size();
    if (plan_->name == kOutputName) return std::max<std::size_t>(outputs_ / layer.rows, 1);
    if (!by_name_.contains(plan_->tie)) Refuse("it comes before its tie, so it needs units");
    const Weights& shared = graph_.weights[At(by_name_.at(plan_->tie)).weights];
    return plan_->transposed ? shared.inputs : shared.units;
  }

  Layer WithWeights(Layer layer) {
    const std::size_t units = layer.shape.channels = UnitsOf(layer);
    const std::size_t inputs = layer.field.size();
    Afford(layer.rows, units);
    CheckGiven(layer.links[0].from == 0 && layer.kind == Kind::kDense ? graph_.inputs : inputs,
               units);
    layer.transposed = plan_->transposed;
    if (plan_->tie.empty()) {
      layer.weights = graph_.weights.size();
      graph_.weights.push_back({inputs,
                                units,
                                Reserve(kernels::PanelsIn(units) * kernels::StrideFor(inputs)),
                                {graph_.layers.size()}});
    }
    layer.biases = Reserve(kernels::Padded(units));
    return layer;
  }

  void CheckGiven(std::size_t inputs, std::size_t units) const {
    for (const auto& [key, rows] :
         {std::pair{"weights", &plan_->weights}, {"mask", &plan_->mask}}) {
      if (!rows->empty() && rows->size() != units) {
        Refuse("it has {}, and so needs as many rows in its {}, not {}", Count(units, "unit"), key,
               rows->size());
      }
      for (std::size_t i = 0; i < rows->size(); ++i) {
        if ((*rows)[i].size() == inputs) continue;
        Refuse("row {} of its {} has {}, but it takes {}{}", i + 1, key,
               Count((*rows)[i].size(), "value"), Count(inputs, "input"), Hint());
      }
    }
    if (!plan_->biases.empty() && plan_->biases.size() != units) {
      Refuse("it has {}, and so needs as many biases, not {}", Count(units, "unit"),
             plan_->biases.size());
    }
  }

  void SettleTies() {
    for (std::size_t index = 0; Layer & layer : graph_.layers) {
      plan_ = layer.plan ? &plans_[*layer.plan] : nullptr;
      if (plan_ != nullptr && !plan_->tie.empty()) {
        layer.weights = At(by_name_.at(plan_->tie)).weights;
        Weights& shared = graph_.weights[layer.weights];
        std::pair offered(shared.inputs, shared.units);
        if (layer.transposed) std::swap(offered.first, offered.second);
        if (offered != std::pair(layer.field.size(), layer.shape.channels)) {
          Refuse("it takes {} inputs to {} units, but the {}weights of {} take {} to {}{}",
                 layer.field.size(), layer.shape.channels, layer.transposed ? "transposed " : "",
                 Quoted(plan_->tie), offered.first, offered.second, Hint());
        }
        shared.users.push_back(index);
      }
      ++index;
    }
  }

  void DeferActivations() {
    for (Layer& window : graph_.layers) {
      if (window.kind != Kind::kWindow || window.readers.size() != 1) continue;
      Layer& pool = graph_.layers[window.readers[0]];
      window.defers = pool.kind == Kind::kPool && !pool.pooling.mean && !pool.readers.empty() &&
                      window.activation != Activation::kSilu;
      if (window.defers) std::swap(window.activation, pool.activation);
    }
  }

  const std::vector<LayerPlan>& plans_;
  const InputPlaces places_;
  const std::size_t outputs_;
  const Activation usual_;
  Graph graph_;
  std::map<std::string_view, std::size_t> by_name_;
  const LayerPlan* plan_ = nullptr;  // the one at hand
  double values_ = 0;
};

}  // namespace

Graph Graph::Of(const Blueprint& blueprint, const InputShape& inputs, const Embedding& embedding,
                std::size_t outputs, Activation usual) {
  return Builder(blueprint, inputs, embedding, outputs, usual).Build();
}

}  // namespace lamella::net
