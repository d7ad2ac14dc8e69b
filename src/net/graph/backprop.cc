#include "net/graph/backprop.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "kernels/bf16.h"
#include "kernels/dense.h"
#include "kernels/layout.h"
#include "kernels/simd/subnormals.h"

namespace lamella::net {
namespace {

using kernels::Combination;
using kernels::ConstView;
using kernels::kPanel;
using kernels::Precision;
using kernels::View;
using Kind = Layer::Kind;

// The side of a block: a whole tile wide, and small enough for its gradient to stay in L1.
constexpr std::size_t kSide = 64;
constexpr std::size_t kScratchStride = kernels::StrideFor(kSide);
constexpr std::size_t kScratchBiases = kSide / kPanel * kScratchStride;

// A net of fewer floats trains within one core's L2 cache.
constexpr std::size_t kCachedNet = 32'768;

std::size_t RowsInGroup(const Network& network) {
  std::size_t rows = 1;
  for (const Layer& layer : network.layers()) {
    if (layer.kind == Kind::kWindow) rows = std::max({rows, Pass::SliceFor(layer), std::size_t{4}});
  }
  return rows;
}

}  // namespace

// Fewer rows for very wide inputs or maps, so that a chunk of them stays within 32 MB.
std::size_t Backprop::ChunkRows(const Network& network, std::size_t batch) {
  const std::size_t affordable = (std::size_t{8} << 20) / network.WideValues();
  return std::min(batch, std::clamp<std::size_t>(affordable, 16, 512));
}

Backprop::Backprop(const Network& network, Floats& parameters, const Examples& examples,
                   ThreadPool& pool, const Plan& plan, Curves* curves)
    : network_(network),
      parameters_(parameters),
      examples_(examples),
      pool_(pool),
      plan_(plan),
      curves_(curves),
      losses_(ChunkRows(network, plan.batch)),
      group_(RowsInGroup(network)),
      values_(network.graph(), chunk_rows()),
      deltas_(network.graph(), chunk_rows(), !network.embedding().empty()),
      places_(chunk_rows() * network.embedding().columns().size()),
      sparse_(network, examples.inputs),
      by_rows_(network.ThreadsFor(chunk_rows(), pool)),
      by_blocks_(by_rows_.threads()),
      far_apart_(by_rows_.threads() > 1 || network.BufferSize() > kCachedNet),
      gradient_(plan.batch > chunk_rows() ? network.BufferSize() : 0) {
  if (plan.slope_weight > 0 && !examples.slopes.empty()) {
    tangents_.emplace(network, examples, chunk_rows(), plan.slope_weight);
  }
  for (std::size_t c = 0; const Embedding::Column& column : network.embedding().columns()) {
    std::optional<SparseTable>& table = sparse_tables_.emplace_back();
    if (column.sparse) table.emplace(network.embedding(), c, plan.batch);
    ++c;
  }
  std::size_t widest = 0;
  std::size_t deepest = 0;
  for (const Layer& layer : network.layers()) {
    stages_.push_back(StageOf(stages_.size()));
    if (stages_.back().precision == Precision::kF32) continue;
    widest = std::max(widest, layer.cols());
    deepest = std::max({deepest, widest, layer.field.size()});
  }
  while (scratch_.size() < by_rows_.threads()) {
    Scratch& scratch = scratch_.emplace_back(
        Scratch{Pass(network.graph(), plan.precision), Floats(kScratchBiases + kSide)});
    if (widest == 0) continue;
    scratch.transposed = {kSide, kSide};
    scratch.left = {chunk_rows(), std::max(deepest / 2 + kPanel, kSide)};
    scratch.deltas = {chunk_rows() / 2 + kPanel, widest};
  }
  CutIntoBlocks();
}

Backprop::Stage Backprop::StageOf(std::size_t index) const {
  const Layer& layer = network_.layers()[index];
  Stage stage;
  if (!layer.learns) return stage;
  const Weights& weights = network_.graph().weights[layer.weights];
  while (layer.kind == Kind::kWindow && stage.partial_weights.size() < GroupsIn(chunk_rows())) {
    stage.partial_weights.emplace_back(weights.inputs, weights.units);
    stage.partial_biases.emplace_back(kernels::Padded(weights.units));
  }
  stage.plain = layer.kind == Kind::kDense && weights.users.size() == 1 && !tangents_;
  // A narrow layer would gain nothing, and the first and last may need all their digits.
  if (stage.plain && std::min(weights.inputs, weights.units) >= 2 * kPanel) {
    stage.precision = plan_.precision;
  }
  if (stage.precision == Precision::kF32) return stage;
  stage.rounded = {kernels::Bf16PairsIn(weights.inputs), weights.units};
  const Layer& below = network_.layers()[layer.links[0].from];
  if (below.needs_deltas && below.readers.size() == 1) {
    stage.transposed = {kernels::Bf16PairsIn(weights.units), weights.inputs};
  }
  return stage;
}

void Backprop::CutIntoBlocks() {
  work_done_ = {0};
  for (std::size_t index = 1; index <= network_.last(); ++index) {
    const Layer& layer = network_.layers()[index];
    if (!stages_[index].plain) strips_.push_back({index, 0, 0, 0, layer.cols()});
    if (!layer.learns) continue;
    const std::size_t all = network_.PlanOf(index).tie.empty() ? layer.field.size() : 0;
    for (std::size_t input = 0; input == 0 || input < all; input += kSide) {
      for (std::size_t unit = 0; unit < layer.shape.channels; unit += kSide) {
        const std::size_t inputs = std::min(kSide, all - input);
        const std::size_t units = std::min(kSide, layer.shape.channels - unit);
        if (input == 0 && stages_[index].plain) strips_.push_back({index, 0, all, unit, units});
        blocks_.push_back({index, input, inputs, unit, units});
        work_done_.push_back(work_done_.back() +
                             std::max<std::size_t>(inputs, 1) * kernels::Padded(units));
      }
    }
  }
}

template <class T>
kernels::PanelView<T> Backprop::WeightsOf(const Block& block, T* buffer) const {
  const kernels::PanelView<T> all =
      network_.graph().weights[network_.layers()[block.layer].weights].In(buffer);
  return block.inputs == 0 ? all.Rows(0, 0).Cols(0, 0)
                           : all.Rows(block.input, block.inputs).Cols(block.unit, block.units);
}

View Backprop::RoundedOf(const Block& block) {
  const View all = stages_[block.layer].rounded.view();
  return all.Rows(block.input / 2, kernels::Bf16PairsIn(block.inputs))
      .Cols(block.unit, block.units);
}

ConstView Backprop::OperandOf(const Block& strip) {
  return stages_[strip.layer].precision == Precision::kF32 ? WeightsOf(strip, parameters_.data())
                                                           : RoundedOf(strip);
}

View Backprop::InputsOf(const Block& block, IndexRange rows) {
  const std::size_t below = network_.layers()[block.layer].links[0].from;
  return values_.Of(below, rows).Cols(block.input, block.inputs);
}

View Backprop::OutputsOf(const Block& block, IndexRange rows) {
  Sheets& sheets = block.layer == network_.last() ? deltas_ : values_;
  return sheets.Of(block.layer, rows).Cols(block.unit, block.units);
}

View Backprop::DeltasOf(const Block& block, IndexRange rows) {
  return deltas_.Of(block.layer, rows).Cols(block.unit, block.units);
}

double Backprop::Add(std::span<const std::uint32_t> rows, float scale, const GradientSink* sink) {
  if (!std::exchange(begun_, true)) {
    for (const Block& block : blocks_) Round(block, scratch_[0]);
  }
  by_rows_.Run(pool_, GroupsIn(rows.size()), [&](std::size_t thread, IndexRange groups) {
    if (groups.size() == 0) return;
    const kernels::FlushSubnormals flush;
    const IndexRange share{groups.begin * group_, std::min(groups.end * group_, rows.size())};
    const auto own = rows.subspan(share.begin, share.size());
    Scratch& scratch = scratch_[thread];
    network_.embedding().Expand(parameters_, examples_.inputs, own, values_.Of(0, share),
                                places_.empty() ? nullptr : &places_[share.begin], chunk_rows());
    Forward(own, share, scratch);
    if (tangents_) {
      tangents_->Differentiate(parameters_, own, share, scale, scratch.pass, values_, deltas_);
    }
    network_.outputs().Differentiate(deltas_.Of(network_.last(), share), examples_, own, scale,
                                     std::span(losses_).subspan(share.begin));
    Backward(share, scratch);
  });
  by_blocks_.Run(pool_, work_done_.back(), [&](std::size_t thread, IndexRange work) {
    const kernels::FlushSubnormals flush;
    const auto block_at = [&](std::size_t done) {
      return blocks_.begin() + (std::ranges::lower_bound(work_done_, done) - work_done_.begin());
    };
    SumGradients({block_at(work.begin), block_at(work.end)}, {0, rows.size()}, scratch_[thread],
                 sink);
    SumTableGradients(
        IndexRange::Even(network_.embedding().columns().size(), thread, scratch_.size()),
        rows.size(), sink);
  });
  if (network_.sparse().inputs > 0) {
    sparse_.Add(rows, deltas_.Of(1, {0, rows.size()}), gradient_.data(), pool_, scratch_.size(),
                sink);
  }
  accumulating_ = sink == nullptr;
  ++chunks_done_;
  return std::accumulate(losses_.begin(), losses_.begin() + std::ssize(rows), 0.0);
}

void Backprop::Round(const Block& block, Scratch& scratch) {
  if (stages_[block.layer].precision == Precision::kF32) return;
  const ConstView weights = WeightsOf(block, parameters_.data());
  kernels::PackBf16Rows(weights, RoundedOf(block));
  const View all = stages_[block.layer].transposed.view();
  if (all.cols == 0) return;
  const View turned = scratch.transposed.view().Rows(0, block.units).Cols(0, block.inputs);
  kernels::Transpose(weights, turned);
  kernels::PackBf16Rows(turned, all.Rows(block.unit / 2, 0).Cols(block.input, block.inputs));
}

// Leaves the last layer's sums, and the slopes of the other layers, where their deltas will be.
void Backprop::Forward(std::span<const std::uint32_t> own, IndexRange rows, Scratch& scratch) {
  Random keys(plan_.seed, Purpose::kDropout, chunks_done_);
  ConstView inputs;
  for (const Block& strip : strips_) {
    const Layer& layer = network_.layers()[strip.layer];
    const Stage& stage = stages_[strip.layer];
    const Units units{
        parameters_.data() + layer.biases + strip.unit,
        layer.activation,
        {layer.kind == Kind::kDense ? plan_.dropout : 0, static_cast<std::uint32_t>(keys.Bits()),
         rows.begin},
        strip.layer == network_.last() || !layer.HasSlopes() ? View() : DeltasOf(strip, rows)};
    if (stage.plain && strip.unit == 0) {
      inputs = InputsOf(strip, rows);
      if (stage.precision != Precision::kF32) {
        inputs = kernels::PackBf16Columns(inputs, scratch.left.view());
      }
    }
    const bool partial = strip.layer == 1 && network_.sparse().inputs > 0;
    const Units first = partial ? Units{units.biases} : units;
    const View outputs = OutputsOf(strip, rows);
    if (stage.plain) {
      kernels::Prefetcher ahead = AheadOf(strip, rows);
      kernels::Forward(stage.precision, inputs, OperandOf(strip), first.biases, first.activation,
                       first.dropout, outputs, first.slopes, ahead);
    } else {
      scratch.pass.Forward(strip.layer, parameters_.data(), values_, rows, first, outputs);
    }
    if (!partial) continue;
    network_.AddSparse(parameters_, examples_.inputs, own, strip.unit, outputs);
    kernels::Activate(layer.activation, units.dropout, outputs, units.slopes);
  }
}

kernels::Prefetcher Backprop::AheadOf(const Block& strip, IndexRange rows) {
  kernels::Prefetcher ahead;
  if (!far_apart_ || strip.layer == network_.last()) return ahead;
  const Block& next = (&strip)[1];
  if (!stages_[next.layer].plain) return ahead;
  ahead.WillRead(OperandOf(next));
  ahead.WillWrite(DeltasOf(next, rows));
  if (next.layer < network_.last()) ahead.WillWrite(OutputsOf(next, rows));
  return ahead;
}

void Backprop::Backward(IndexRange rows, Scratch& scratch) {
  for (std::size_t index = network_.last() + 1; index-- > 0;) {
    if (!network_.layers()[index].needs_deltas) continue;
    Stage& stage = stages_[index];
    if (stage.partial_weights.empty()) {
      FindDeltas(index, rows, scratch);
      continue;
    }
    for (std::size_t first = rows.begin; first < rows.end; first += group_) {
      const IndexRange group{first, std::min(first + group_, rows.end)};
      FindDeltas(index, group, scratch);
      scratch.pass.WindowGradient(index, values_, deltas_, group,
                                  stage.partial_weights[first / group_].view(),
                                  stage.partial_biases[first / group_].data());
    }
  }
}

void Backprop::FindDeltas(std::size_t index, IndexRange rows, Scratch& scratch) {
  const Layer& layer = network_.layers()[index];
  if (index < network_.last()) {
    const Stage& above = stages_[layer.readers[0]];
    if (above.transposed.view().cols == 0) {
      scratch.pass.Backward(index, parameters_.data(), values_, deltas_, rows, layer.HasSlopes());
    } else {
      const ConstView pairs =
          kernels::PackBf16Columns(deltas_.Of(layer.readers[0], rows), scratch.left.view());
      kernels::Backward(above.precision, pairs, above.transposed.view(), layer.HasSlopes(),
                        deltas_.Of(index, rows));
    }
  }
  if (tangents_ && index > 0) tangents_->AddTo(deltas_, index, rows);
}

void Backprop::SumGradients(std::span<const Block> blocks, IndexRange rows, Scratch& scratch,
                            const GradientSink* sink) {
  const bool whole = gradient_.size() > 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    const View weights =
        whole ? WeightsOf(block, gradient_.data())
              : View{scratch.gradient.data(), block.inputs, block.units, kScratchStride};
    float* biases = whole ? &gradient_[network_.layers()[block.layer].biases + block.unit]
                          : &scratch.gradient[kScratchBiases];
    if (stages_[block.layer].plain) {
      SumPlain(blocks, i, rows, scratch, sink, weights);
    } else if (block.inputs > 0) {
      SumOverUsers(block, rows, weights);
    }
    if (block.input == 0) SumBiases(block, rows, biases);
    if (sink == nullptr) continue;
    HandOn(block, weights, biases, *sink);
    Round(block, scratch);
  }
}

// In bf16, it pairs only the operands that this thread's earlier blocks have not.
void Backprop::SumPlain(std::span<const Block> blocks, std::size_t i, IndexRange rows,
                        Scratch& scratch, const GradientSink* sink, View gradient) {
  const Block& block = blocks[i];
  const Precision precision = stages_[block.layer].precision;
  // Whether this thread has yet to read the deltas of a block.
  const auto is_fresh = [&](std::size_t j) {
    return blocks[j].input == 0 || j * kSide < network_.layers()[blocks[j].layer].shape.channels;
  };
  kernels::Prefetcher ahead;
  if (far_apart_ && sink != nullptr) {
    for (const float* buffer : sink->buffers) ahead.WillWrite(WeightsOf(block, buffer));
    if (precision != Precision::kF32) ahead.WillWrite(RoundedOf(block));
  }
  if (far_apart_ && i + 1 < blocks.size() && stages_[blocks[i + 1].layer].plain) {
    if (blocks[i + 1].unit == 0) ahead.WillRead(InputsOf(blocks[i + 1], rows));
    if (is_fresh(i + 1)) ahead.WillRead(DeltasOf(blocks[i + 1], rows));
  }
  ConstView inputs = InputsOf(block, rows);
  ConstView deltas = DeltasOf(block, rows);
  if (precision != Precision::kF32) {
    const auto paired = [&](ConstView floats, View room, bool fresh) -> ConstView {
      return fresh
                 ? kernels::PackBf16Rows(floats, room)
                 : ConstView(room.Rows(0, kernels::Bf16PairsIn(floats.rows)).Cols(0, floats.cols));
    };
    inputs = paired(inputs, scratch.left.view(), i == 0 || block.unit == 0);
    deltas = paired(deltas, scratch.deltas.view().Cols(block.unit, block.units), is_fresh(i));
  }
  kernels::WeightGradient(precision, inputs, deltas, accumulating_, gradient, ahead);
}

void Backprop::SumOverUsers(const Block& block, IndexRange rows, View gradient) {
  if (!accumulating_) kernels::Clear(gradient);
  const Weights& weights = network_.graph().weights[network_.layers()[block.layer].weights];
  for (const std::size_t user : weights.users) {
    const Layer& layer = network_.layers()[user];
    const auto add = [&](Sheets& values, Sheets& deltas) {
      ConstView left = values.Of(layer.links[0].from, rows);
      ConstView right = deltas.Of(user, rows);
      if (layer.transposed) std::swap(left, right);
      kernels::Prefetcher nothing;
      kernels::WeightGradient(Precision::kF32, left.Cols(block.input, block.inputs),
                              right.Cols(block.unit, block.units), true, gradient, nothing);
    };
    if (layer.kind == Kind::kDense) add(values_, deltas_);
    for (std::size_t i = 0; tangents_ && i < tangents_->directions().size(); ++i) {
      add(tangents_->directions()[i].values, tangents_->directions()[i].deltas);
    }
    for (std::size_t i = 0; layer.kind == Kind::kWindow && i < GroupsIn(rows.size()); ++i) {
      const View own = stages_[user].partial_weights[i].view();
      kernels::Combine(Combination::kAdd,
                       own.Rows(block.input, block.inputs).Cols(block.unit, block.units), gradient);
    }
  }
  // Unlike deltas, the values that a transposed user puts in their place have spare columns.
  for (std::size_t unit = block.units; unit % kPanel > 0; ++unit) {
    for (std::size_t input = 0; input < block.inputs; ++input) gradient(input, unit) = 0;
  }
}

void Backprop::SumBiases(const Block& block, IndexRange rows, float* gradient) {
  const std::vector<Floats>& partials = stages_[block.layer].partial_biases;
  if (partials.empty()) {
    return kernels::BiasGradient(DeltasOf(block, rows), accumulating_, gradient);
  }
  for (std::size_t i = 0; i < GroupsIn(rows.size()); ++i) {
    const ConstView own{&partials[i][block.unit], 1, block.units, kPanel};
    kernels::BiasGradient(own, accumulating_ || i > 0, gradient);
  }
}

void Backprop::HandOn(const Block& block, View weights, const float* biases,
                      const GradientSink& sink) {
  const ConstView own = WeightsOf(block, parameters_.data());
  for (std::size_t unit = 0; unit < own.cols; unit += kPanel) {
    const std::size_t offset = &own(0, unit) - parameters_.data();
    sink.take({offset, {&weights(0, unit), block.inputs * kPanel}, GradientPiece::Kind::kWeights});
  }
  if (block.input > 0) return;
  sink.take({network_.layers()[block.layer].biases + block.unit,
             {biases, kernels::Padded(block.units)},
             GradientPiece::Kind::kBiases});
}

void Backprop::SumTableGradients(IndexRange columns, std::size_t rows, const GradientSink* sink) {
  const std::size_t width = network_.embedding().width();
  for (std::size_t c = columns.begin; c < columns.end; ++c) {
    const auto places = std::span(places_).subspan(c * chunk_rows(), rows);
    float* const gradient = curves_->TableGradient(c);
    kernels::EmbeddingBackward(deltas_.Of(0, {0, rows}), c * width, width, places, gradient);
    if (std::optional<SparseTable>& table = sparse_tables_[c]) {
      table->Touch(places);
      if (sink != nullptr) table->Step(gradient, *sink);
    } else if (sink != nullptr) {
      curves_->Step(c, parameters_, *sink);
    }
  }
}

}  // namespace lamella::net
