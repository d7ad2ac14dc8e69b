#include "net/graph/builder.h"

#include <algorithm>
#include <string>

#include "base/append.h"
#include "base/strings.h"
#include "net/graph/blueprint_checks.h"
#include "net/layers/gather.h"
#include "net/layers/registry.h"

namespace lamella::net {
namespace {

// Up to this many sparse inputs are expanded, and so train exactly as dense inputs do.
constexpr std::size_t kMaxExpandedInputs = 1024;

// The most floats that one example may take in all layers, counting the patches of convolutions.
constexpr double kMaxValues = 1 << 26;

// Sparse inputs can stay sparse only if one trainable, untied dense layer is their only reader.
bool KeepsInputsSparse(const Blueprint& blueprint) {
  const LayerPlan& first = blueprint.layers.front();
  const auto interferes = [&](const LayerPlan& plan) {
    return TypeOf(plan.kind).reads_columns || std::ranges::count(plan.from, kInputName) > 0 ||
           plan.tie == first.name;
  };
  return first.kind == LayerKind::kDense && first.from.size() == 1 && first.tie.empty() &&
         Learns(first) &&
         std::none_of(blueprint.layers.begin() + 1, blueprint.layers.end(), interferes);
}

}  // namespace

Graph GraphBuilder::Build(const Blueprint& blueprint, const InputShape& inputs,
                          const Embedding& embedding, std::size_t outputs,
                          Activation default_activation) {
  GraphBuilder builder(inputs, embedding, outputs);
  Graph& graph = builder.graph_;
  graph.inputs = embedding.empty() ? inputs.Width() : embedding.outputs() + inputs.sparse;
  graph.buffer_size = embedding.BufferSize();
  if (inputs.sparse > kMaxExpandedInputs && KeepsInputsSparse(blueprint)) {
    builder.sparse_inputs_ = inputs.sparse;
  }
  // The input is a feature map if it is a single image or string of symbols. A net with no dense
  // input gets one that is always zero.
  MapShape shape;
  if (inputs.columns && inputs.columns->size() == 1) shape = inputs.columns->front().map;
  shape.channels = shape.positions() > 1
                       ? graph.inputs / shape.positions()
                       : std::max<std::size_t>(graph.inputs - builder.sparse_inputs_, 1);
  Layer& input = graph.AddInput(shape);
  input.needs_deltas = !embedding.empty();
  if (!embedding.empty()) graph.other_tensors = {embedding.Tables()};
  builder.by_name_[kInputName] = &input;

  for (const LayerPlan& plan : blueprint.layers) {
    builder.plan_ = &plan;
    std::unique_ptr<Layer> layer = TypeOf(plan.kind).make(builder);
    layer->plan = &plan - blueprint.layers.data();
    layer->learns = Learns(plan);
    if (plan.name != kOutputName) {
      layer->activation =
          ActivationOf(plan).value_or(plan.HasWeights() ? default_activation : Activation::kLinear);
    }
    builder.by_name_[plan.name] = &graph.Add(std::move(layer));
  }
  const Layer& output = *graph.layers.back();
  if (output.shape.size() != outputs) {
    FailAt(builder.plan(), "it has {}, but the targets need {}; regression (see --task) needs one",
           Count(output.shape.size(), "unit"), outputs);
  }
  WithRows(builder, output, 1);
  for (const LayerPlan& plan : blueprint.layers) builder.ResolveTie(plan);
  builder.DeferActivations();
  if (builder.sparse_inputs_ > 0) {
    SparseWeights& sparse = graph.layers[1]->affines[0].sparse;
    sparse.offset = graph.Reserve(sparse.inputs * sparse.stride);
  }
  return std::move(graph);
}

std::vector<const Layer*> GraphBuilder::Sources() const {
  return Mapped(plan_->from,
                [&](std::string_view name) -> const Layer* { return by_name_.at(name); });
}

void GraphBuilder::CountValues(std::size_t rows, std::size_t cols) {
  values_ += static_cast<double>(rows) * static_cast<double>(kernels::Padded(cols));
  if (values_ > kMaxValues) {
    FailAt(*plan_, "the layers up to this one would hold over {:.0f} values for each row",
           kMaxValues);
  }
}

Affine GraphBuilder::PlannedAffine(std::size_t inputs, std::size_t rows) {
  Affine affine = graph_.ReserveAffine(std::to_string(affines_++), inputs, PlannedUnits(rows),
                                       !plan_->tie.empty());
  affine.transposed = plan_->transposed;
  if (graph_.layers.size() == 1 && sparse_inputs_ > 0) {
    affine.sparse = {sparse_inputs_, graph_.inputs - sparse_inputs_, kernels::Padded(affine.units)};
  }
  CountValues(rows, affine.units);
  CheckGivenValues(affine);
  return affine;
}

std::size_t GraphBuilder::PlannedUnits(std::size_t rows) const {
  if (plan_->units > 0) return plan_->units;
  if (!plan_->weights.empty()) return plan_->weights.size();
  if (plan_->name == kOutputName) return std::max<std::size_t>(outputs_ / rows, 1);
  if (!by_name_.contains(plan_->tie)) FailAt(*plan_, "it comes before its tie, so it needs units");
  const Affine& shared = by_name_.at(plan_->tie)->affines[0];
  return plan_->transposed ? shared.inputs : shared.units;
}

void GraphBuilder::CheckGivenValues(const Affine& affine) const {
  const std::string units = Count(affine.units, "unit");
  for (const auto& [key, rows] : {std::pair{"weights", &plan_->weights}, {"mask", &plan_->mask}}) {
    if (!rows->empty() && rows->size() != affine.units) {
      FailAt(*plan_, "it has {}, and so needs as many rows in its {}, not {}", units, key,
             rows->size());
    }
    for (std::size_t i = 0; i < rows->size(); ++i) {
      if ((*rows)[i].size() == affine.FanIn()) continue;
      FailAt(*plan_, "row {} of its {} has {}, but it takes {}{}", i + 1, key,
             Count((*rows)[i].size(), "value"), Count(affine.FanIn(), "input"), MissingValueHint());
    }
  }
  if (!plan_->biases.empty() && plan_->biases.size() != affine.units) {
    FailAt(*plan_, "it has {}, and so needs as many biases, not {}", units, plan_->biases.size());
  }
}

// Ties are resolved after all layers exist, because a layer may be tied to a later one.
void GraphBuilder::ResolveTie(const LayerPlan& plan) {
  if (plan.tie.empty()) return;
  Layer& layer = *by_name_.at(plan.name);
  Affine& own = layer.affines[0];
  Affine& shared = by_name_.at(plan.tie)->affines[0];
  std::pair offered(shared.inputs, shared.units);
  if (own.transposed) std::swap(offered.first, offered.second);
  if (offered != std::pair(own.inputs, own.units)) {
    FailAt(plan, "it takes {} inputs to {} units, but the {}weights of {} take {} to {}{}",
           own.inputs, own.units, own.transposed ? "transposed " : "", Quoted(plan.tie),
           offered.first, offered.second, MissingValueHint());
  }
  own.weights = shared.weights;
  shared.tied_layers.push_back(layer.index);
}

// Moving an activation past a max pool applies it to fewer values. SiLU is not monotonic, and the
// last layer must stay linear.
void GraphBuilder::DeferActivations() {
  for (const auto& layer : graph_.layers) {
    if (!layer->HasWeights() || layer->dropout || layer->readers.size() != 1) continue;
    Layer& reader = *graph_.layers[layer->readers[0]];
    layer->defers_activation = reader.CommutesWithActivation() && !reader.readers.empty() &&
                               layer->activation != Activation::kSilu;
    if (layer->defers_activation) std::swap(layer->activation, reader.activation);
  }
}

// The indicators of missing values are easy to overlook when counting inputs.
std::string_view GraphBuilder::MissingValueHint() const {
  if (!embedding_.empty() || inputs_.missing_indicators.empty()) return "";
  return "; a numeric column with missing values also has an indicator input, unless columns(...) "
         "gives a shape";
}

}  // namespace lamella::net
