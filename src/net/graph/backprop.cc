#include "net/graph/backprop.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "kernels/bf16.h"
#include "kernels/dense.h"
#include "kernels/layout.h"
#include "kernels/simd/subnormals.h"
#include "kernels/spatial.h"
#include "net/layers/dense.h"

namespace lamella::net {
namespace {

using kernels::Combination;
using kernels::ConstView;
using kernels::kPanel;
using kernels::Precision;
using kernels::View;

// A block of weights is this many inputs by this many units: as wide as a tile of the matrix
// product, and small enough for its gradient to stay in L1.
constexpr std::size_t kSide = 64;
constexpr std::size_t kScratchStride = kernels::StrideFor(kSide);
constexpr std::size_t kScratchBiases = kSide / kPanel * kScratchStride;

// A net with fewer parameters than this trains within one core's L2 cache, and needs no
// prefetching.
constexpr std::size_t kCachedNet = 32'768;

// Returns the size of the groups of rows over which layers that are not dense sum their gradients.
std::size_t RowsInGroup(const Network& network) {
  std::size_t rows = 1;
  for (const auto& layer : network.graph().layers) {
    if (layer->HasWeights() && layer->AsDense() == nullptr) {
      rows = std::max({rows, layer->SliceSize(), std::size_t{4}});
    }
  }
  return rows;
}

}  // namespace

// Very wide inputs or feature maps get fewer rows, so that a chunk stays within 32 MB.
std::size_t Backprop::ChunkRows(const Network& network, std::size_t batch) {
  const std::size_t affordable = (std::size_t{8} << 20) / network.WideValues();
  return std::min(batch, std::clamp<std::size_t>(affordable, 16, 512));
}

Backprop::Backprop(const Network& network, Floats& parameters, const Examples& examples,
                   ThreadPool& pool, const Plan& plan, EmbeddingTrainer* embedding)
    : network_(network),
      parameters_(parameters),
      examples_(examples),
      pool_(pool),
      plan_(plan),
      embedding_(embedding),
      losses_(ChunkRows(network, plan.batch)),
      group_(RowsInGroup(network)),
      values_(network.graph().Buffers(chunk_rows())),
      deltas_(network.graph().Buffers(chunk_rows(), !network.embedding().empty())),
      indices_(chunk_rows() * network.embedding().columns().size()),
      sparse_(network, examples.inputs),
      by_rows_(network.ThreadsFor(chunk_rows(), pool)),
      by_blocks_(by_rows_.threads()),
      prefetches_(by_rows_.threads() > 1 || network.BufferSize() > kCachedNet),
      gradient_(plan.batch > chunk_rows() ? network.BufferSize() : 0) {
  if (plan.slope_weight > 0 && !examples.target_gradients.empty()) {
    derivative_loss_.emplace(network, examples, chunk_rows(), plan.slope_weight);
  }
  std::size_t widest = 0;
  std::size_t deepest = 0;
  work_done_ = {0};
  for (const auto& layer : network.graph().layers) {
    const LayerState& state = states_.emplace_back(StateFor(*layer));
    if (layer->index > 0 && !state.fused) {
      strips_.push_back({layer.get(), 0, 0, 0, 0, layer->cols()});
    }
    for (std::size_t i = 0; layer->learns && i < layer->affines.size(); ++i) {
      CutIntoBlocks(*layer, i);
    }
    if (state.precision == Precision::kF32) continue;
    widest = std::max(widest, layer->cols());
    deepest = std::max({deepest, widest, layer->field.size()});
  }
  while (scratch_.size() < by_rows_.threads()) {
    Scratch& scratch =
        scratch_.emplace_back(Scratch{{plan.precision}, Floats(kScratchBiases + kSide)});
    if (widest == 0) continue;
    scratch.transposed = {kSide, kSide};
    scratch.left = {chunk_rows(), std::max(deepest / 2 + kPanel, kSide)};
    scratch.deltas = {chunk_rows() / 2 + kPanel, widest};
  }
}

Backprop::LayerState Backprop::StateFor(const Layer& layer) const {
  LayerState state;
  if (!layer.learns) return state;
  if (layer.AsDense() == nullptr) {
    while (state.partials.size() < GroupsIn(chunk_rows())) {
      state.partials.emplace_back(layer.affines.begin(), layer.affines.end());
    }
    return state;
  }
  const Affine& affine = layer.affines[0];
  state.fused = !affine.SharesWeights() && !derivative_loss_;
  if (state.fused) state.precision = PrecisionFor(plan_.precision, affine.inputs, affine.units);
  if (state.precision == Precision::kF32) return state;
  state.rounded = {kernels::Bf16PairsIn(affine.inputs), affine.units};
  const Layer& source = network_.layer(layer.sources[0]);
  if (source.needs_deltas && source.readers.size() == 1) {
    state.transposed = {kernels::Bf16PairsIn(affine.units), affine.inputs};
  }
  return state;
}

void Backprop::CutIntoBlocks(const Layer& layer, std::size_t affine) {
  const Affine& own = layer.affines[affine];
  const std::size_t all = own.tied ? 0 : own.inputs;
  for (std::size_t input = 0; input == 0 || input < all; input += kSide) {
    for (std::size_t unit = 0; unit < own.units; unit += kSide) {
      const std::size_t inputs = std::min(kSide, all - input);
      const std::size_t units = std::min(kSide, own.units - unit);
      if (input == 0 && states_[layer.index].fused) {
        strips_.push_back({&layer, 0, 0, all, unit, units});
      }
      blocks_.push_back({&layer, affine, input, inputs, unit, units});
      work_done_.push_back(work_done_.back() +
                           std::max<std::size_t>(inputs, 1) * kernels::Padded(units));
    }
  }
}

template <class T>
kernels::PanelView<T> Backprop::WeightsOf(const Block& block, T* buffer) {
  const kernels::PanelView<T> all = block.layer->affines[block.affine].In(buffer);
  return block.inputs == 0 ? all.Rows(0, 0).Cols(0, 0)
                           : all.Rows(block.input, block.inputs).Cols(block.unit, block.units);
}

View Backprop::RoundedOf(const Block& block) {
  const View all = StateOf(block).rounded.view();
  return all.Rows(block.input / 2, kernels::Bf16PairsIn(block.inputs))
      .Cols(block.unit, block.units);
}

ConstView Backprop::OperandOf(const Block& strip) {
  return StateOf(strip).precision == Precision::kF32 ? WeightsOf(strip, parameters_.data())
                                                     : RoundedOf(strip);
}

View Backprop::InputsOf(const Block& block, IndexRange rows) {
  return values_.Of(block.layer->sources[0], rows).Cols(block.input, block.inputs);
}

View Backprop::OutputsOf(const Block& block, IndexRange rows) {
  LayerBuffers& buffers = block.layer->readers.empty() ? deltas_ : values_;
  return buffers.Of(block.layer->index, rows).Cols(block.unit, block.units);
}

View Backprop::DeltasOf(const Block& block, IndexRange rows) {
  return deltas_.Of(block.layer->index, rows).Cols(block.unit, block.units);
}

double Backprop::Add(std::span<const std::uint32_t> rows, float scale, const GradientSink* sink) {
  if (!std::exchange(weights_rounded_, true)) {
    for (const Block& block : blocks_) RoundToBf16(block, scratch_[0]);
  }
  by_rows_.Run(pool_, GroupsIn(rows.size()), [&](std::size_t thread, IndexRange groups) {
    if (groups.size() == 0) return;
    const kernels::FlushSubnormals flush;
    const IndexRange share{groups.begin * group_, std::min(groups.end * group_, rows.size())};
    const auto own = rows.subspan(share.begin, share.size());
    Scratch& scratch = scratch_[thread];
    network_.embedding().Expand(parameters_, examples_.inputs, own, values_.Of(0, share),
                                indices_.empty() ? nullptr : &indices_[share.begin], chunk_rows());
    const Batch batch{
        parameters_.data(), scratch.workspace, values_, &deltas_, share, &examples_.inputs, own};
    Forward(batch, scratch);
    if (derivative_loss_) derivative_loss_->Differentiate(batch, scale);
    network_.outputs().LossAndGradient(deltas_.Of(network_.last(), share), examples_, own, scale,
                                       std::span(losses_).subspan(share.begin));
    Backward(batch, scratch);
  });
  by_blocks_.Run(pool_, work_done_.back(), [&](std::size_t thread, IndexRange work) {
    const kernels::FlushSubnormals flush;
    const auto block_at = [&](std::size_t done) {
      return blocks_.begin() + (std::ranges::lower_bound(work_done_, done) - work_done_.begin());
    };
    SumGradients({block_at(work.begin), block_at(work.end)}, {0, rows.size()}, scratch_[thread],
                 sink);
    const IndexRange columns =
        IndexRange::Even(network_.embedding().columns().size(), thread, scratch_.size());
    for (std::size_t c = columns.begin; c < columns.end; ++c) {
      embedding_->Accumulate(c, deltas_.Of(0, {0, rows.size()}),
                             std::span(indices_).subspan(c * chunk_rows(), rows.size()),
                             parameters_, sink);
    }
  });
  if (network_.sparse().inputs > 0) {
    sparse_.Add(rows, deltas_.Of(1, {0, rows.size()}), gradient_.data(), pool_, scratch_.size(),
                sink);
  }
  accumulating_ = sink == nullptr;
  ++chunks_done_;
  return std::accumulate(losses_.begin(), losses_.begin() + std::ssize(rows), 0.0);
}

void Backprop::RoundToBf16(const Block& block, Scratch& scratch) {
  if (StateOf(block).precision == Precision::kF32) return;
  const ConstView weights = WeightsOf(block, parameters_.data());
  kernels::PackBf16Rows(weights, RoundedOf(block));
  const View all = StateOf(block).transposed.view();
  if (all.cols == 0) return;
  const View turned = scratch.transposed.view().Rows(0, block.units).Cols(0, block.inputs);
  kernels::Transpose(weights, turned);
  kernels::PackBf16Rows(turned, all.Rows(block.unit / 2, 0).Cols(block.input, block.inputs));
}

// The deltas receive the last layer's logits, and the derivatives of the other layers' activations.
// The backward pass then turns both into deltas in place.
void Backprop::Forward(const Batch& batch, Scratch& scratch) {
  const IndexRange rows = batch.examples;
  Random keys(plan_.seed, Purpose::kDropout, chunks_done_);
  ConstView inputs;
  for (const Block& strip : strips_) {
    const Layer& layer = *strip.layer;
    const LayerState& state = StateOf(strip);
    const Epilogue epilogue{
        layer.activation,
        {layer.dropout ? plan_.dropout : 0, static_cast<std::uint32_t>(keys.Bits()), rows.begin},
        !layer.readers.empty() && layer.HasDerivatives() ? DeltasOf(strip, rows) : View()};
    if (!state.fused) {
      layer.Forward(batch, epilogue, OutputsOf(strip, rows));
      continue;
    }
    if (strip.unit == 0) {
      inputs = InputsOf(strip, rows);
      if (state.precision != Precision::kF32) {
        inputs = kernels::PackBf16Columns(inputs, scratch.left.view());
      }
    }
    kernels::Prefetcher ahead = PrefetchAfter(strip, rows);
    layer.AsDense()->ForwardUnits(batch, state.precision, inputs, OperandOf(strip), strip.unit,
                                  epilogue, OutputsOf(strip, rows), ahead);
  }
}

// Lists the memory that the next strip will use.
kernels::Prefetcher Backprop::PrefetchAfter(const Block& strip, IndexRange rows) {
  kernels::Prefetcher ahead;
  if (!prefetches_ || strip.layer->readers.empty()) return ahead;
  const Block& next = (&strip)[1];
  if (!StateOf(next).fused) return ahead;
  ahead.WillRead(OperandOf(next));
  ahead.WillWrite(DeltasOf(next, rows));
  if (!next.layer->readers.empty()) ahead.WillWrite(OutputsOf(next, rows));
  return ahead;
}

void Backprop::Backward(const Batch& batch, Scratch& scratch) {
  for (std::size_t index = network_.last() + 1; index-- > 0;) {
    const Layer& layer = network_.layer(index);
    auto& partials = states_[index].partials;
    if (partials.empty()) {
      if (layer.needs_deltas) FindDeltas(layer, batch, scratch);
      continue;
    }
    batch.ForEachSlice(group_, [&](const Batch& group) {
      FindDeltas(layer, group, scratch);
      layer.ParameterGradient(group, partials[group.examples.begin / group_]);
    });
  }
}

void Backprop::FindDeltas(const Layer& layer, const Batch& batch, Scratch& scratch) {
  if (!layer.readers.empty()) {
    const LayerState& reader = states_[layer.readers[0]];
    if (reader.transposed.view().cols == 0) {
      network_.graph().FindDeltas(layer.index, batch, layer.HasDerivatives());
    } else {
      const ConstView pairs =
          kernels::PackBf16Columns(batch.Deltas(layer.readers[0]), scratch.left.view());
      kernels::Backward(reader.precision, pairs, reader.transposed.view(), layer.HasDerivatives(),
                        batch.Deltas(layer.index));
    }
  }
  if (derivative_loss_ && layer.index > 0) derivative_loss_->AddToDeltas(batch, layer.index);
}

void Backprop::SumGradients(std::span<const Block> blocks, IndexRange rows, Scratch& scratch,
                            const GradientSink* sink) {
  const bool whole = gradient_.size() > 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    const View weights =
        whole ? WeightsOf(block, gradient_.data())
              : View{scratch.gradient.data(), block.inputs, block.units, kScratchStride};
    float* biases = whole ? &gradient_[BiasesOf(block)] : &scratch.gradient[kScratchBiases];
    if (StateOf(block).fused) {
      SumFused(blocks, i, rows, scratch, sink, weights);
    } else if (block.inputs > 0) {
      SumOverUsers(block, rows, weights);
    }
    if (block.input == 0) SumBiases(block, rows, biases);
    if (sink == nullptr) continue;
    Emit(block, weights, biases, *sink);
    RoundToBf16(block, scratch);
  }
}

// Sums the gradient of blocks[i], while prefetching the optimizer's state and the next block's
// operands. In bf16, operands that this thread packed for an earlier block are reused.
void Backprop::SumFused(std::span<const Block> blocks, std::size_t i, IndexRange rows,
                        Scratch& scratch, const GradientSink* sink, View gradient) {
  const Block& block = blocks[i];
  const Precision precision = StateOf(block).precision;
  // Whether this thread has yet to read the deltas of a block.
  const auto is_fresh = [&](std::size_t j) {
    return blocks[j].input == 0 || j * kSide < blocks[j].layer->shape.channels;
  };
  kernels::Prefetcher ahead;
  if (prefetches_ && sink != nullptr) {
    for (const float* buffer : sink->buffers) ahead.WillWrite(WeightsOf(block, buffer));
    if (precision != Precision::kF32) ahead.WillWrite(RoundedOf(block));
  }
  if (prefetches_ && i + 1 < blocks.size() && StateOf(blocks[i + 1]).fused) {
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

// Adds what one user of a block's weights contributes to their gradient.
void Backprop::AddPartOf(const Layer& user, std::size_t affine, const Block& block, IndexRange rows,
                         View gradient) {
  if (user.AsDense() == nullptr) {
    for (auto& group : std::span(states_[user.index].partials).first(GroupsIn(rows.size()))) {
      const View own = group[affine].weights.view();
      kernels::Combine(Combination::kAdd,
                       own.Rows(block.input, block.inputs).Cols(block.unit, block.units), gradient);
    }
    return;
  }
  const auto add = [&](LayerBuffers& values, LayerBuffers& deltas) {
    ConstView left = values.Of(user.sources[0], rows);
    ConstView right = deltas.Of(user.index, rows);
    if (user.affines[0].transposed) std::swap(left, right);
    kernels::Prefetcher nothing;
    kernels::WeightGradient(Precision::kF32, left.Cols(block.input, block.inputs),
                            right.Cols(block.unit, block.units), true, gradient, nothing);
  };
  add(values_, deltas_);
  if (!derivative_loss_) return;
  for (auto& direction : derivative_loss_->directions()) add(direction.values, direction.deltas);
}

void Backprop::SumOverUsers(const Block& block, IndexRange rows, View gradient) {
  if (!accumulating_) kernels::Clear(gradient);
  AddPartOf(*block.layer, block.affine, block, rows, gradient);
  for (const std::size_t user : block.layer->affines[block.affine].tied_layers) {
    AddPartOf(network_.layer(user), 0, block, rows, gradient);
  }
  // The padding columns must have a zero gradient. Deltas are zero there, but the values that a
  // transposed user multiplies in their place are not.
  for (std::size_t unit = block.units; unit % kPanel > 0; ++unit) {
    for (std::size_t input = 0; input < block.inputs; ++input) gradient(input, unit) = 0;
  }
}

void Backprop::SumBiases(const Block& block, IndexRange rows, float* gradient) {
  const auto& partials = StateOf(block).partials;
  if (partials.empty()) {
    return kernels::BiasGradient(DeltasOf(block, rows), accumulating_, gradient);
  }
  for (std::size_t i = 0; i < GroupsIn(rows.size()); ++i) {
    const ConstView own{&partials[i][block.affine].biases[block.unit], 1, block.units, kPanel};
    kernels::BiasGradient(own, accumulating_ || i > 0, gradient);
  }
}

// Passes a finished block to the sink, one panel at a time.
void Backprop::Emit(const Block& block, View weights, const float* biases,
                    const GradientSink& sink) {
  const ConstView own = WeightsOf(block, parameters_.data());
  for (std::size_t unit = 0; unit < own.cols; unit += kPanel) {
    const std::size_t offset = &own(0, unit) - parameters_.data();
    sink.take({offset, {&weights(0, unit), block.inputs * kPanel}, GradientPiece::Kind::kWeights});
  }
  if (block.input > 0) return;
  sink.take(
      {BiasesOf(block), {biases, kernels::Padded(block.units)}, GradientPiece::Kind::kBiases});
}

}  // namespace lamella::net
