#include "net/backprop.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "kernels/cpu.h"
#include "kernels/dense.h"
#include "kernels/layout.h"
#include "kernels/pairs.h"

namespace lamella::net {
namespace {

using kernels::kPanel;
using kernels::Precision;

// The side of a block: a whole tile wide, and small enough for its gradient to stay in L1.
constexpr std::size_t kSide = 64;
constexpr std::size_t kScratchStride = kernels::StrideFor(kSide);
constexpr std::size_t kScratchBiases = kSide / kPanel * kScratchStride;

// A net of fewer floats trains within one core's L2 cache.
constexpr std::size_t kCachedNet = 32'768;

// Fewer rows for very wide inputs, so that a chunk of them stays within 32 MB.
std::size_t ChunkRows(const Network& network, std::size_t batch) {
  const std::size_t affordable = (std::size_t{8} << 20) / network.layers().front().inputs;
  return std::min(batch, std::clamp<std::size_t>(affordable, 16, 512));
}

}  // namespace

Backprop::Backprop(const Network& network, Floats& parameters, const Examples& examples, Team& team,
                   const Plan& plan, Curves* curves)
    : network_(network),
      parameters_(parameters),
      examples_(examples),
      team_(team),
      plan_(plan),
      curves_(curves),
      losses_(ChunkRows(network, plan.batch)),
      embedded_deltas_(chunk_rows(), network.embedding().outputs()),
      places_(chunk_rows() * network.embedding().columns().size()),
      scratch_(network.ThreadsFor(chunk_rows(), team)),
      sparse_(network, examples.inputs),
      by_rows_(scratch_.size()),
      by_blocks_(scratch_.size()),
      far_apart_(scratch_.size() > 1 || network.BufferSize() > kCachedNet),
      gradient_(plan.batch > chunk_rows() ? network.BufferSize() : 0) {
  for (const Layer& layer : network.layers()) {
    inputs_.emplace_back(chunk_rows(), layer.inputs);
    deltas_.emplace_back(chunk_rows(), layer.units);
    const std::size_t index = rounded_.size();
    Rounded& rounded = rounded_.emplace_back();
    if (PrecisionOf(index) == Precision::kF32) continue;
    rounded.weights = {kernels::PairsIn(layer.inputs), layer.units};
    if (index > 0 || !network.embedding().empty()) {
      rounded.transposed = {kernels::PairsIn(layer.units), layer.inputs};
    }
  }
  const std::size_t widest = std::ranges::max(network.layers(), {}, &Layer::units).units;
  const std::size_t deepest = std::max(widest, network.layers().front().inputs);
  for (Scratch& scratch : scratch_) {
    scratch = {{std::max(widest, kSide), kSide}, Floats(kScratchBiases + kSide)};
    if (plan.precision == Precision::kF32) continue;
    const std::size_t pairs = deepest / 2 + kPanel;
    scratch.left = {chunk_rows(), std::max(pairs, kSide)};

    scratch.deltas = {chunk_rows() / 2 + kPanel, widest};
  }
  CutIntoBlocks();
}

void Backprop::CutIntoBlocks() {
  work_done_ = {0};
  for (std::size_t index = 0; index < network_.layers().size(); ++index) {
    const Layer& layer = network_.layers()[index];
    for (std::size_t input = 0; input < layer.inputs; input += kSide) {
      for (std::size_t unit = 0; unit < layer.units; unit += kSide) {
        const std::size_t inputs = std::min(kSide, layer.inputs - input);
        const std::size_t units = std::min(kSide, layer.units - unit);
        if (input == 0) strips_.push_back({index, 0, layer.inputs, unit, units});
        blocks_.push_back({index, input, inputs, unit, units});
        work_done_.push_back(work_done_.back() + inputs * kernels::Padded(units));
      }
    }
  }
}

// A narrow layer would gain nothing, and the first and last may need all their digits.
Precision Backprop::PrecisionOf(std::size_t layer) const {
  const Layer& own = network_.layers()[layer];
  return std::min(own.inputs, own.units) < 2 * kPanel ? Precision::kF32 : plan_.precision;
}

template <class T>
kernels::PanelView<T> Backprop::WeightsOf(const Block& block, T* buffer) const {
  const kernels::PanelView<T> all = network_.layers()[block.layer].WeightsIn(buffer);
  return all.Rows(block.input, block.inputs).Cols(block.unit, block.units);
}

kernels::View Backprop::RoundedOf(const Block& block) {
  const kernels::View all = rounded_[block.layer].weights.view();
  return all.Rows(block.input / 2, kernels::PairsIn(block.inputs)).Cols(block.unit, block.units);
}

kernels::ConstView Backprop::OperandOf(const Block& strip) {
  return PrecisionOf(strip.layer) == Precision::kF32 ? WeightsOf(strip, parameters_.data())
                                                     : RoundedOf(strip);
}

kernels::View Backprop::InputsOf(const Block& block, Share rows) {
  return inputs_[block.layer].view().Rows(rows.begin, rows.size()).Cols(block.input, block.inputs);
}

kernels::View Backprop::OutputsOf(const Block& block, Share rows) {
  return inputs_[block.layer + 1]
      .view()
      .Rows(rows.begin, rows.size())
      .Cols(block.unit, block.units);
}

kernels::View Backprop::DeltasOf(const Block& block, Share rows) {
  return deltas_[block.layer].view().Rows(rows.begin, rows.size()).Cols(block.unit, block.units);
}

double Backprop::Add(std::span<const std::uint32_t> rows, float scale, const GradientSink* sink) {
  if (!std::exchange(begun_, true)) {
    for (const Block& block : blocks_) Round(block, scratch_[0]);
  }
  by_rows_.Run(team_, rows.size(), [&](std::size_t thread, Share share) {
    if (share.size() == 0) return;
    const kernels::FlushSubnormals flush;
    const auto own = rows.subspan(share.begin, share.size());
    network_.embedding().Expand(parameters_, examples_.inputs, own,
                                InputsOf(strips_.front(), share),
                                places_.empty() ? nullptr : &places_[share.begin], chunk_rows());
    Forward(own, share, scratch_[thread]);
    network_.outputs().Differentiate(deltas_.back().view().Rows(share.begin, share.size()),
                                     examples_, own, scale,
                                     std::span(losses_).subspan(share.begin));
    Backward(share, scratch_[thread]);
  });
  by_blocks_.Run(team_, work_done_.back(), [&](std::size_t thread, Share work) {
    const kernels::FlushSubnormals flush;
    const auto block_at = [&](std::size_t done) {
      return blocks_.begin() + (std::ranges::lower_bound(work_done_, done) - work_done_.begin());
    };
    SumGradients({block_at(work.begin), block_at(work.end)}, {0, rows.size()}, scratch_[thread],
                 sink);
    SumTableGradients(Share::Even(network_.embedding().columns().size(), thread, scratch_.size()),
                      rows.size(), sink);
  });
  if (network_.sparse().inputs > 0) {
    sparse_.Add(rows, deltas_[0].view(), gradient_.data(), team_, scratch_.size(), sink);
  }
  accumulating_ = sink == nullptr;
  ++chunks_done_;
  return std::accumulate(losses_.begin(), losses_.begin() + std::ssize(rows), 0.0);
}

void Backprop::Round(const Block& block, Scratch& scratch) {
  if (PrecisionOf(block.layer) == Precision::kF32) return;
  const kernels::ConstView weights = WeightsOf(block, parameters_.data());
  kernels::PairRows(weights, RoundedOf(block));
  const kernels::View all = rounded_[block.layer].transposed.view();
  if (all.cols == 0) return;
  const kernels::View turned = scratch.transposed.view().Rows(0, block.units).Cols(0, block.inputs);
  kernels::Transpose(weights, turned);
  kernels::PairRows(turned, all.Rows(block.unit / 2, 0).Cols(block.input, block.inputs));
}

// Leaves the last layer's sums, and the slopes of the other layers, where their deltas will be.
void Backprop::Forward(std::span<const std::uint32_t> own, Share rows, Scratch& scratch) {
  const std::size_t last = network_.layers().size() - 1;
  Random keys(plan_.seed, Purpose::kDropout, chunks_done_);
  kernels::ConstView inputs;
  for (auto strip = strips_.begin(); strip != strips_.end(); ++strip) {
    const Layer& layer = network_.layers()[strip->layer];
    const Precision precision = PrecisionOf(strip->layer);
    const kernels::ConstView weights = OperandOf(*strip);
    if (strip->unit == 0) {
      inputs = InputsOf(*strip, rows);
      if (precision != Precision::kF32) inputs = kernels::PairColumns(inputs, scratch.left.view());
    }
    kernels::Lookahead ahead;
    if (far_apart_ && strip->layer < last) {
      const Block& next = strip[1];
      ahead.WillRead(OperandOf(next));
      ahead.WillWrite(DeltasOf(next, rows));
      if (next.layer < last) ahead.WillWrite(OutputsOf(next, rows));
    }
    const float* biases = &parameters_[layer.biases + strip->unit];
    const kernels::View outputs =
        strip->layer == last ? DeltasOf(*strip, rows) : OutputsOf(*strip, rows);
    const kernels::View slopes = strip->layer == last ? kernels::View() : DeltasOf(*strip, rows);
    const kernels::Dropout dropout{plan_.dropout, static_cast<std::uint32_t>(keys.Bits()),
                                   rows.begin};
    if (strip->layer > 0 || network_.sparse().inputs == 0) {
      kernels::Forward(precision, inputs, weights, biases, layer.activation, dropout, outputs,
                       slopes, ahead);
      continue;
    }
    kernels::Forward(precision, inputs, weights, biases, Activation::kLinear, {}, outputs, {},
                     ahead);
    network_.AddSparse(parameters_, examples_.inputs, own, strip->unit, outputs);
    kernels::Activate(layer.activation, dropout, outputs, slopes);
  }
}

// In f32, each thread transposes the weights for itself. That is cheaper than fetching a shared
// copy from another core.
void Backprop::Backward(Share rows, Scratch& scratch) {
  const kernels::View embedded = embedded_deltas_.view();
  for (std::size_t col = 0; col < embedded.cols; col += kPanel) {
    std::fill_n(&embedded(rows.begin, col), rows.size() * kPanel, 1);  // an embedding's slopes
  }
  for (std::size_t index = network_.layers().size(); index-- > 0;) {
    const kernels::View all = index > 0 ? deltas_[index - 1].view() : embedded;
    if (all.cols == 0) return;
    const kernels::View below = all.Rows(rows.begin, rows.size());
    const Precision precision = PrecisionOf(index);
    const kernels::ConstView deltas = deltas_[index].view().Rows(rows.begin, rows.size());
    if (precision != Precision::kF32) {
      kernels::Backward(precision, kernels::PairColumns(deltas, scratch.left.view()),
                        rounded_[index].transposed.view().Cols(0, below.cols), below);
      continue;
    }
    for (std::size_t input = 0; input < below.cols; input += kSide) {
      const Block band{index, input, std::min(kSide, below.cols - input), 0, deltas.cols};
      const kernels::View transposed =
          scratch.transposed.view().Rows(0, band.units).Cols(0, band.inputs);
      kernels::Transpose(WeightsOf(band, parameters_.data()), transposed);
      kernels::Backward(precision, deltas, transposed, below.Cols(input, band.inputs));
    }
  }
}

void Backprop::SumGradients(std::span<const Block> blocks, Share rows, Scratch& scratch,
                            const GradientSink* sink) {
  kernels::ConstView inputs;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    // Whether this thread has yet to read the deltas of a block.
    const auto is_fresh = [&](std::size_t j) {
      return blocks[j].input == 0 || j * kSide < network_.layers()[blocks[j].layer].units;
    };
    kernels::Lookahead ahead;
    if (far_apart_ && sink != nullptr) {
      for (const float* buffer : sink->buffers) ahead.WillWrite(WeightsOf(block, buffer));
      if (PrecisionOf(block.layer) != Precision::kF32) ahead.WillWrite(RoundedOf(block));
    }
    if (far_apart_ && i + 1 < blocks.size()) {
      if (blocks[i + 1].unit == 0) ahead.WillRead(InputsOf(blocks[i + 1], rows));
      if (is_fresh(i + 1)) ahead.WillRead(DeltasOf(blocks[i + 1], rows));
    }
    kernels::ConstView deltas = DeltasOf(block, rows);
    if (PrecisionOf(block.layer) == Precision::kF32) {
      inputs = InputsOf(block, rows);
    } else {
      if (i == 0 || block.unit == 0) {
        inputs = kernels::PairRows(InputsOf(block, rows), scratch.left.view());
      }
      const kernels::View room = scratch.deltas.view().Cols(block.unit, block.units);
      deltas = is_fresh(i) ? kernels::PairRows(deltas, room)
                           : kernels::ConstView(room.Rows(0, inputs.rows));
    }
    SumGradient(block, rows, inputs, deltas, scratch, sink, ahead);
  }
}

void Backprop::SumTableGradients(Share columns, std::size_t rows, const GradientSink* sink) {
  const std::size_t width = network_.embedding().width();
  for (std::size_t c = columns.begin; c < columns.end; ++c) {
    kernels::Spread(embedded_deltas_.view(), c * width, width,
                    std::span(places_).subspan(c * chunk_rows(), rows), curves_->TableGradient(c));
    if (sink != nullptr) curves_->Step(c, parameters_, *sink);
  }
}

// With the first block of each column go the column's biases.
void Backprop::SumGradient(const Block& block, Share rows, kernels::ConstView inputs,
                           kernels::ConstView deltas, Scratch& scratch, const GradientSink* sink,
                           kernels::Lookahead& ahead) {
  const std::size_t biases_at = network_.layers()[block.layer].biases + block.unit;
  const bool whole = gradient_.size() > 0;
  const kernels::View weights =
      whole ? WeightsOf(block, gradient_.data())
            : kernels::View{scratch.gradient.data(), block.inputs, block.units, kScratchStride};
  float* biases = whole ? &gradient_[biases_at] : &scratch.gradient[kScratchBiases];

  kernels::WeightGradient(PrecisionOf(block.layer), inputs, deltas, accumulating_, weights, ahead);
  if (block.input == 0) kernels::BiasGradient(DeltasOf(block, rows), accumulating_, biases);
  if (sink == nullptr) return;

  const kernels::ConstView own = WeightsOf(block, parameters_.data());
  for (std::size_t unit = 0; unit < block.units; unit += kPanel) {
    const std::size_t offset = &own(0, unit) - parameters_.data();
    sink->take({offset, {&weights(0, unit), block.inputs * kPanel}, GradientPiece::Kind::kWeights});
  }
  if (block.input == 0) {
    sink->take({biases_at, {biases, kernels::Padded(block.units)}, GradientPiece::Kind::kBiases});
  }
  Round(block, scratch);
}

}  // namespace lamella::net
