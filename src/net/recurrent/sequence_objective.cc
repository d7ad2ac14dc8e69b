#include "net/recurrent/sequence_objective.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/machine.h"
#include "base/random.h"
#include "kernels/simd/subnormals.h"
#include "kernels/spatial.h"

namespace lamella::net {
namespace {

constexpr std::size_t kSegmentsPerGroup = 16;
constexpr std::size_t kStepsPerGroup = 1 << 16;
constexpr std::size_t kGroupsPerChunk = 8;
constexpr std::size_t kWorkPerGroupThread = 500'000;

// Views some floats as one tall panel, for an element-wise kernel.
kernels::View AsPanel(float* values, std::size_t count) {
  return {values, kernels::PanelsIn(count), kernels::kPanel, 0};
}

}  // namespace

SequenceObjective::SequenceObjective(const RecurrentNet& net, const Options& options,
                                     const Limits& limits, MemberInit init, ThreadPool& pool)
    : Objective(net, init.examples, pool),
      net_(net),
      examples_(init.examples),
      pool_(pool),
      max_norm_(limits.max_norm),
      dropout_(static_cast<float>(options.dropout.value_or(0))),
      seed_(init.seed),
      rows_(std::move(init.rows)),
      readouts_(examples_.inputs, rows_) {
  CutSegments(limits.truncation);
  const std::size_t batch = BatchSize(options, segments_.size());
  const std::size_t length = std::min(longest_, limits.truncation);
  group_size_ =
      std::clamp<std::size_t>(kStepsPerGroup / longest_, 1, std::min(batch, kSegmentsPerGroup));
  groups_.resize(std::min(RoundUp(batch, group_size_) / group_size_, kGroupsPerChunk));
  const std::size_t threads = std::clamp<std::size_t>(
      group_size_ * groups_.size() * longest_ * net.work_per_step() / kWorkPerGroupThread, 1,
      std::min(pool.size(), groups_.size()));
  const std::size_t floats = threads * group_size_ * (length + 1) * net.floats_per_step() +
                             (groups_.size() + threads + 8) * net.BufferSize();
  RequireMemory(4 * static_cast<double>(floats * *options.members), "training",
                "use a smaller --hidden, --members or --truncate");

  parameters_ = net.InitialParameters(seed_, *options.initial_range);
  AllocateGradients();
  if (std::ranges::any_of(segments_, &Segment::continues)) {
    initial_states_ = Floats(segments_.size() * net.state_size());
  }
  states_ = Floats(group_size_ * groups_.size() * net.state_size());
  while (workers_.size() < threads) {
    workers_.push_back({Unroller(net.graph(), examples_.inputs.Steps(), readouts_, group_size_,
                                 length, true, *options.precision)});
  }
}

// A segment begins where the last one ended, or as late as it must to reach its first readout.
void SequenceObjective::CutSegments(std::size_t truncation) {
  for (Sequence rest : readouts_.sequences) {
    while (rest.steps.size() > 0) {
      const std::size_t reach = readouts_.steps[rest.readouts.begin] + 1;
      const std::size_t begin = reach - std::min(reach - rest.steps.begin, truncation);
      const Sequence burn_in = readouts_.SplitOff(rest, begin);
      const Sequence trained =
          readouts_.SplitOff(rest, begin + std::min(rest.steps.size(), truncation));
      order_.push_back(segments_.size());
      segments_.push_back({burn_in, trained, rest.steps.size() > 0});
      longest_ = std::max(longest_, trained.steps.end - burn_in.steps.begin);
    }
  }
}

void SequenceObjective::AllocateGradients() {
  gradient_ = Floats(net_.BufferSize());
  trainable_ = Floats(net_.BufferSize());
  for (const auto& layer : net_.graph().layers) {
    for (const ParameterTensor& tensor : layer->ParameterTensors()) {
      tensor.ForEachOffset([&](std::size_t at) { trainable_[at] = 1; });
    }
    for (const Affine& affine : layer->affines) {
      if (!affine.tied) affines_.push_back(affine);
    }
  }
  for (Group& group : groups_) group.gradients = {affines_.begin(), affines_.end()};

  // The norm is summed in the order of the pieces, which is that of the initial parameters.
  std::vector<Affine> matrices_first = affines_;
  std::ranges::stable_partition(matrices_first, [](const Affine& own) { return own.inputs > 0; });
  const auto add = [&](std::size_t offset, std::size_t count, GradientPiece::Kind kind) {
    if (count > 0) pieces_.push_back({offset, {&gradient_[offset], kernels::Padded(count)}, kind});
  };
  for (const Affine& affine : matrices_first) {
    add(affine.weights, affine.biases - affine.weights, GradientPiece::Kind::kWeights);
    add(affine.biases, affine.units, GradientPiece::Kind::kBiases);
  }
}

std::size_t SequenceObjective::RowsIn(std::span<const std::uint32_t> batch) const {
  std::size_t rows = 0;
  for (const std::size_t segment : batch) rows += segments_[segment].trained.readouts.size();
  return rows;
}

double SequenceObjective::Accumulate(std::span<const std::uint32_t> chunk, float scale,
                                     const GradientSink* sink) {
  chunk_.assign(chunk.begin(), chunk.end());
  std::ranges::sort(chunk_, std::greater(), [&](std::size_t segment) {
    return std::pair(segments_[segment].trained.steps.size(), segment);
  });
  const std::size_t groups = RoundUp(chunk_.size(), group_size_) / group_size_;
  const std::size_t threads = std::min(workers_.size(), groups);
  pool_.Run(threads, [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    for (std::size_t group = thread; group < groups; group += threads) {
      RunGroup(group, IndexRange::Even(chunk_.size(), group, groups), scale, workers_[thread]);
    }
  });
  ++chunks_done_;

  const kernels::FlushSubnormals flush;
  const std::size_t width = net_.state_size();
  for (std::size_t at = 0; at < chunk_.size(); ++at) {
    if (!segments_[chunk_[at]].continues) continue;
    std::copy_n(states_.data() + at * width, width,
                initial_states_.data() + (chunk_[at] + 1) * width);
  }
  double loss = 0;
  for (Group& group : std::span(groups_).first(groups)) {
    for (std::size_t i = 0; const Affine& affine : affines_) {
      auto& [weights, biases] = group.gradients[i++];
      kernels::Combine(kernels::Combination::kAdd, weights.view(), affine.In(gradient_.data()));
      kernels::Combine(kernels::Combination::kAdd, AsPanel(biases.data(), affine.units),
                       AsPanel(&gradient_[affine.biases], affine.units));
    }
    loss += group.loss;
  }
  if (sink != nullptr) ClipAndEmit(*sink);
  return loss;
}

void SequenceObjective::RunGroup(std::size_t group, IndexRange positions, float scale,
                                 Worker& worker) {
  const std::size_t width = net_.state_size();
  auto& [unroller, sequences, rows, losses] = worker;
  const auto gather = [&](Sequence Segment::*part) {
    worker.sequences.clear();
    for (std::size_t at = positions.begin; at < positions.end; ++at) {
      worker.sequences.emplace_back(segments_[chunk_[at]].*part).state =
          states_.data() + at * width;
    }
  };
  for (std::size_t at = positions.begin; at < positions.end; ++at) {
    float* const state = states_.data() + at * width;
    initial_states_.size() > 0 ? std::copy_n(&initial_states_[chunk_[at] * width], width, state)
                               : std::fill_n(state, width, 0);
  }
  gather(&Segment::burn_in);
  std::ranges::sort(sequences, std::greater(),
                    [](const Sequence& own) { return own.steps.size(); });
  unroller.ForwardInPieces(parameters_.data(), sequences, [](kernels::View /*logits*/) {});

  gather(&Segment::trained);
  Random keys(seed_, Purpose::kDropout, chunks_done_ * kGroupsPerChunk + group);
  const kernels::View logits = unroller.Forward(
      parameters_.data(), sequences, {dropout_, static_cast<std::uint32_t>(keys.Bits())});
  rows.clear();
  for (const SequenceLayout::Readout readout : unroller.layout().readouts()) {
    rows.push_back(rows_[readouts_.positions[readout.index]]);
  }
  losses.resize(rows.size());
  net_.outputs().LossAndGradient(logits, examples_, rows, scale, losses);
  groups_[group].loss = std::accumulate(losses.begin(), losses.end(), 0.0);
  unroller.Backward(groups_[group].gradients);
}

void SequenceObjective::ClipNorm() {
  double squares = 0;
  for (const GradientPiece& piece : pieces_) {
    squares = std::transform_reduce(piece.values.begin(), piece.values.end(), squares, std::plus(),
                                    [](double value) { return value * value; });
  }
  if (const double norm = std::sqrt(squares); norm > max_norm_) {
    const auto factor = static_cast<float>(max_norm_ / norm);
    for (float& value : gradient_) value *= factor;
  }
}

void SequenceObjective::ClipAndEmit(const GradientSink& sink) {
  kernels::Combine(kernels::Combination::kMultiply, AsPanel(trainable_.data(), trainable_.size()),
                   AsPanel(gradient_.data(), gradient_.size()));
  if (max_norm_ > 0) ClipNorm();
  for (const GradientPiece& piece : pieces_) sink.take(piece);
  std::ranges::fill(gradient_, 0);
}

}  // namespace lamella::net
