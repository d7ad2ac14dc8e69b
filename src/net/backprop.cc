#include "net/backprop.h"

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "kernels/cpu.h"
#include "kernels/dense.h"
#include "kernels/layout.h"

namespace lamella::net {
namespace {

using kernels::kPanel;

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

Backprop::Backprop(const Network& network, const Floats& parameters, const Examples& examples,
                   Team& team, std::size_t batch, float dropout, std::uint64_t seed)
    : network_(network),
      parameters_(parameters),
      examples_(examples),
      team_(team),
      dropout_(dropout),
      seed_(seed),
      losses_(ChunkRows(network, batch)),
      scratch_(network.ThreadsFor(chunk_rows(), team)),
      sparse_(network, examples.inputs),
      by_rows_(scratch_.size()),
      by_blocks_(scratch_.size()),
      far_apart_(scratch_.size() > 1 || network.BufferSize() > kCachedNet),
      gradient_(batch > chunk_rows() ? network.BufferSize() : 0) {
  for (const Layer& layer : network.layers()) {
    inputs_.emplace_back(chunk_rows(), layer.inputs);
    deltas_.emplace_back(chunk_rows(), layer.units);
  }
  const std::size_t widest = std::ranges::max(network.layers(), {}, &Layer::units).units;
  for (Scratch& scratch : scratch_) scratch = {{widest, kSide}, Floats(kScratchBiases + kSide)};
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

template <class T>
kernels::PanelView<T> Backprop::WeightsOf(const Block& block, T* buffer) const {
  const kernels::PanelView<T> all = network_.layers()[block.layer].WeightsIn(buffer);
  return all.Rows(block.input, block.inputs).Cols(block.unit, block.units);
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
  by_rows_.Run(team_, rows.size(), [&](std::size_t thread, Share share) {
    if (share.size() == 0) return;
    const kernels::FlushSubnormals flush;
    const auto own = rows.subspan(share.begin, share.size());
    examples_.inputs.Expand(own, InputsOf(strips_.front(), share));
    Forward(own, share);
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
  });
  if (network_.sparse().inputs > 0) {
    sparse_.Add(rows, deltas_[0].view(), gradient_.data(), team_, scratch_.size(), sink);
  }
  accumulating_ = sink == nullptr;
  ++chunks_done_;
  return std::accumulate(losses_.begin(), losses_.begin() + std::ssize(rows), 0.0);
}

// Leaves the last layer's sums, and the slopes of the other layers, where their deltas will be.
void Backprop::Forward(std::span<const std::uint32_t> own, Share rows) {
  const std::size_t last = network_.layers().size() - 1;
  Random keys(seed_, Purpose::kDropout, chunks_done_);
  for (auto strip = strips_.begin(); strip != strips_.end(); ++strip) {
    const Layer& layer = network_.layers()[strip->layer];
    const kernels::ConstView weights = WeightsOf(*strip, parameters_.data());
    const float* biases = &parameters_[layer.biases + strip->unit];
    if (strip->layer == 0 && network_.sparse().inputs > 0) {
      const kernels::View sums = last == 0 ? DeltasOf(*strip, rows) : OutputsOf(*strip, rows);
      kernels::Forward(InputsOf(*strip, rows), weights, biases, Activation::kLinear, sums);
      network_.AddSparse(parameters_, examples_.inputs, own, strip->unit, sums);
      const auto key = static_cast<std::uint32_t>(keys.Bits());
      if (last > 0) {
        kernels::Activate(layer.activation, {dropout_, key, rows.begin}, sums,
                          DeltasOf(*strip, rows));
      }
      continue;
    }
    if (strip->layer == last) {
      kernels::Forward(InputsOf(*strip, rows), weights, biases, layer.activation,
                       DeltasOf(*strip, rows));
      continue;
    }
    kernels::Lookahead ahead;
    if (const Block& next = strip[1]; far_apart_) {
      ahead.WillRead(WeightsOf(next, parameters_.data()));
      ahead.WillWrite(DeltasOf(next, rows));
      if (next.layer < last) ahead.WillWrite(OutputsOf(next, rows));
    }
    const auto key = static_cast<std::uint32_t>(keys.Bits());
    kernels::Forward(InputsOf(*strip, rows), weights, biases, layer.activation,
                     {dropout_, key, rows.begin}, OutputsOf(*strip, rows), DeltasOf(*strip, rows),
                     ahead);
  }
}

// Each thread transposes the weights for itself. That is cheaper than fetching a shared copy from
// another core.
void Backprop::Backward(Share rows, Scratch& scratch) {
  for (std::size_t index = network_.layers().size() - 1; index > 0; --index) {
    const Layer& layer = network_.layers()[index];
    for (std::size_t input = 0; input < layer.inputs; input += kSide) {
      const Block band{index, input, std::min(kSide, layer.inputs - input), 0, layer.units};
      const Block below{.layer = index - 1, .unit = band.input, .units = band.inputs};
      const kernels::View transposed =
          scratch.transposed.view().Rows(0, band.units).Cols(0, band.inputs);
      kernels::Transpose(WeightsOf(band, parameters_.data()), transposed);
      kernels::Backward(DeltasOf(band, rows), transposed, DeltasOf(below, rows));
    }
  }
}

void Backprop::SumGradients(std::span<const Block> blocks, Share rows, Scratch& scratch,
                            const GradientSink* sink) {
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    kernels::Lookahead ahead;
    if (far_apart_ && sink != nullptr) {
      for (const float* buffer : sink->buffers) ahead.WillWrite(WeightsOf(blocks[i], buffer));
    }
    if (far_apart_ && i + 1 < blocks.size()) {  // what this thread has not read before
      const Block& next = blocks[i + 1];
      if (next.unit == 0) ahead.WillRead(InputsOf(next, rows));
      const bool first_band =
          next.input == 0 || (i + 1) * kSide < network_.layers()[next.layer].units;
      if (first_band) ahead.WillRead(DeltasOf(next, rows));
    }
    SumGradient(blocks[i], rows, scratch, sink, ahead);
  }
}

// With the first block of each column go the column's biases.
void Backprop::SumGradient(const Block& block, Share rows, Scratch& scratch,
                           const GradientSink* sink, kernels::Lookahead& ahead) {
  const std::size_t biases_at = network_.layers()[block.layer].biases + block.unit;
  const bool whole = gradient_.size() > 0;
  const kernels::View weights =
      whole ? WeightsOf(block, gradient_.data())
            : kernels::View{scratch.gradient.data(), block.inputs, block.units, kScratchStride};
  float* biases = whole ? &gradient_[biases_at] : &scratch.gradient[kScratchBiases];

  kernels::WeightGradient(InputsOf(block, rows), DeltasOf(block, rows), accumulating_, weights,
                          ahead);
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
}

}  // namespace lamella::net
