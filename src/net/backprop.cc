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

constexpr std::size_t kBlockInputs = 64;
constexpr std::size_t kBlockUnits = 64;
constexpr std::size_t kScratchStride = kernels::StrideFor(kBlockInputs);
constexpr std::size_t kScratchBiases = kBlockUnits / kPanel * kScratchStride;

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
      blocks_(network.ThreadsFor(chunk_rows(), team)),
      gradient_(batch > chunk_rows() ? network.BufferSize() : 0) {
  for (const Layer& layer : network.layers()) {
    transposed_.emplace_back(layer.units, inputs_.empty() ? 0 : layer.inputs);
    inputs_.emplace_back(chunk_rows(), layer.inputs);
    deltas_.emplace_back(chunk_rows(), layer.units);
  }
  ShareOutBlocks();
  for (const std::vector<Block>& blocks : blocks_) {
    scratch_.emplace_back(kScratchBiases + kBlockUnits);
    for (const Block& block : blocks) Transpose(block);
  }
}

// Each thread keeps one run of blocks for good, so their optimizer state stays in its cache.
void Backprop::ShareOutBlocks() {
  std::vector<Block> blocks;
  for (std::size_t index = 0; index < network_.layers().size(); ++index) {
    const Layer& layer = network_.layers()[index];
    for (std::size_t input = 0; input < layer.inputs; input += kBlockInputs) {
      for (std::size_t unit = 0; unit < layer.units; unit += kBlockUnits) {
        blocks.push_back({index, input, std::min(kBlockInputs, layer.inputs - input), unit,
                          std::min(kBlockUnits, layer.units - unit)});
      }
    }
  }
  const auto cost = [](const Block& block) { return block.inputs * kernels::Padded(block.units); };
  std::size_t total = 0;
  for (const Block& block : blocks) total += cost(block);
  std::size_t before = 0;
  for (const Block& block : blocks) {
    blocks_[(before + cost(block) / 2) * blocks_.size() / total].push_back(block);
    before += cost(block);
  }
}

double Backprop::Add(std::span<const std::uint32_t> rows, float scale, const UseGradient* use) {
  const std::size_t threads = blocks_.size();
  team_.Run(threads, [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    const Share share(rows.size(), thread, threads);
    if (share.size() > 0) Propagate(rows.subspan(share.begin, share.size()), share, scale);
  });
  team_.Run(threads, [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    for (const Block& block : blocks_[thread]) {
      SumGradient(block, rows.size(), scratch_[thread].data(), use);
    }
  });
  accumulating_ = use == nullptr;
  ++chunks_done_;
  return std::accumulate(losses_.begin(), losses_.begin() + std::ssize(rows), 0.0);
}

void Backprop::Propagate(std::span<const std::uint32_t> rows, Share share, float scale) {
  const auto own = [&](kernels::Panels& all) { return all.view().Rows(share.begin, rows.size()); };
  const std::span<const Layer> layers = network_.layers();
  const std::size_t last = layers.size() - 1;
  Random keys(seed_, Purpose::kDropout, chunks_done_);

  examples_.inputs.Expand(rows, own(inputs_[0]));
  for (std::size_t i = 0; i <= last; ++i) {
    const kernels::ConstView weights = layers[i].WeightsIn(parameters_.data());
    const float* biases = &parameters_[layers[i].biases];
    if (i == last) {
      kernels::Forward(own(inputs_[i]), weights, biases, layers[i].activation, own(deltas_[i]));
    } else {  // The slopes wait where the deltas will be.
      const kernels::Dropout dropout{dropout_, static_cast<std::uint32_t>(keys.Bits()),
                                     share.begin};
      kernels::Forward(own(inputs_[i]), weights, biases, layers[i].activation, dropout,
                       own(inputs_[i + 1]), own(deltas_[i]));
    }
  }
  network_.outputs().Differentiate(own(deltas_[last]), examples_, rows, scale,
                                   std::span(losses_).subspan(share.begin));
  for (std::size_t i = last; i > 0; --i) {
    kernels::Backward(own(deltas_[i]), transposed_[i].view(), own(deltas_[i - 1]));
  }
}

void Backprop::SumGradient(const Block& block, std::size_t rows, float* scratch,
                           const UseGradient* use) {
  const Layer& layer = network_.layers()[block.layer];
  kernels::View weights{scratch, block.inputs, block.units, kScratchStride};
  float* biases = scratch + kScratchBiases;
  if (gradient_.size() > 0) {
    weights = layer.WeightsIn(gradient_.data())
                  .Rows(block.input, block.inputs)
                  .Cols(block.unit, block.units);
    biases = &gradient_[layer.biases + block.unit];
  }

  const kernels::ConstView x =
      inputs_[block.layer].view().Rows(0, rows).Cols(block.input, block.inputs);
  const kernels::ConstView delta =
      deltas_[block.layer].view().Rows(0, rows).Cols(block.unit, block.units);
  kernels::WeightGradient(x, delta, accumulating_, weights);
  if (block.input == 0) kernels::BiasGradient(delta, accumulating_, biases);
  if (use == nullptr) return;

  const kernels::ConstView current = layer.WeightsIn(parameters_.data());
  for (std::size_t unit = 0; unit < block.units; unit += kPanel) {
    const std::size_t offset = &current(block.input, block.unit + unit) - parameters_.data();
    (*use)({offset, {&weights(0, unit), block.inputs * kPanel}, false});
  }
  if (block.input == 0) {
    (*use)({layer.biases + block.unit, {biases, kernels::Padded(block.units)}, true});
  }
  Transpose(block);
}

void Backprop::Transpose(const Block& block) {
  if (block.layer == 0) return;
  const kernels::ConstView weights = network_.layers()[block.layer].WeightsIn(parameters_.data());
  kernels::Transpose(weights.Rows(block.input, block.inputs).Cols(block.unit, block.units),
                     transposed_[block.layer]
                         .view()
                         .Rows(block.unit, block.units)
                         .Cols(block.input, block.inputs));
}

}  // namespace lamella::net
