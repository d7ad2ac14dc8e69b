#include "net/recurrent/recurrent_net.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/random.h"
#include "kernels/simd/subnormals.h"
#include "learner/learner.h"
#include "net/layers/dense.h"

namespace lamella::net {

RecurrentNet::RecurrentNet(const CellType& type, const InputShape& inputs,
                           const OutputSpecs& targets, const Options& options)
    : Architecture({inputs, targets, options, std::nullopt}) {
  const std::vector<std::size_t>& sizes = *options.hidden;
  graph_.AddInput({.channels = inputs.Width()});
  const Affine output = graph_.ReserveAffine("output", sizes.back(), outputs_.Units());
  work_per_step_ = (output.inputs + 1) * output.units;
  for (const std::size_t& units : sizes) {
    std::unique_ptr<Cell> cell =
        type.make({graph_, units, options.activation.value_or(Activation::kTanh),
                   &units == &sizes.back(), output, outputs_});
    state_size_ += cell->state_size;
    // A layer that feeds a cell keeps its values for every step, and a cell also two gradients.
    floats_per_step_ +=
        cell->TapeWidth() + graph_.layers.back()->cols() * (cell->sources[0] > 0 ? 3 : 1);
    for (const Affine& own : cell->affines) {
      if (!own.tied) work_per_step_ += (own.inputs + 1) * own.units;
    }
    if (const std::size_t weights = work_per_step_ * *options.members; weights > kMaxWeights) {
      Fail("the nets would have {} weights, and the limit is {}; use a smaller --hidden", weights,
           kMaxWeights);
    }
    graph_.Add(std::move(cell));
  }
  graph_.Add(std::make_unique<Dense>(*graph_.layers.back(), output)).learns = true;
  factors_ = graph_.Reserve(kernels::Padded(output.units));
  graph_.other_tensors = {{"sharpness", {output.units}, [this](std::size_t unit, std::size_t) {
                             return factors_ + unit;
                           }}};
}

// One random stream fills the weights and biases in the order of their tensors, and then any other
// vectors. A different order would change the model that a seed gives.
Floats RecurrentNet::InitialParameters(std::uint64_t seed, double range) const {
  std::vector<ParameterTensor> tensors = graph_.ParameterTensors();
  std::ranges::stable_partition(tensors, [](const ParameterTensor& tensor) {
    return tensor.name.ends_with(".weight") || tensor.name.ends_with(".bias");
  });
  Floats parameters(BufferSize());
  Random random(seed, Purpose::kWeights);
  for (const ParameterTensor& tensor : tensors) {
    tensor.ForEachOffset([&](std::size_t at) {
      parameters[at] = at < factors_ ? static_cast<float>((2 * random.Uniform() - 1) * range) : 1;
    });
  }
  for (std::size_t i = 1; i + 1 < graph_.layers.size(); ++i) {
    static_cast<const Cell&>(*graph_.layers[i]).AdjustInitialParameters(parameters);
  }
  return parameters;
}

void RecurrentNet::ScaleOutputs(std::span<const float> factors, Floats& parameters) const {
  for (std::size_t at = factors_; const float factor : factors) parameters[at++] *= factor;
}

kernels::Panels RecurrentNet::Run(const Floats& parameters, const Inputs& steps, Readouts& readouts,
                                  ThreadPool& pool,
                                  const std::function<void(Unroller&)>& visit) const {
  constexpr std::size_t kMaxSequences = 24;  // in one thread's batch
  constexpr std::size_t kMaxFloats = 65536;  // in one piece of that batch, so that it stays cached
  constexpr std::size_t kWorkPerThread = 1'000'000;
  kernels::Panels all(readouts.positions.size(), outputs_.Units());
  const std::size_t count = readouts.sequences.size();
  if (count == 0) return all;
  std::ranges::stable_sort(readouts.sequences, std::greater(),
                           [](const Sequence& sequence) { return sequence.steps.size(); });
  const std::size_t longest = readouts.sequences[0].steps.size();
  const std::size_t threads = std::clamp<std::size_t>(
      count * longest * work_per_step_ / kWorkPerThread, 1, std::min(pool.size(), count));
  const std::size_t group = std::min(count / threads, kMaxSequences);
  const std::size_t piece =
      std::clamp<std::size_t>(kMaxFloats / (group * floats_per_step_), 1, longest);

  WorkQueue batches(RoundUp(count, group) / group);
  std::atomic<bool> cancelled = false;
  pool.Run(threads, [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    Unroller unroller(graph_, steps, readouts, group, piece, false);
    const std::function<void(kernels::View)> collect = [&](kernels::View logits) {
      if (thread == 0 && pool.control().Cancelled()) cancelled = true;
      if (cancelled) throw Interrupted();
      for (std::size_t r = 0; r < logits.rows; ++r) {
        const std::size_t row = readouts.positions[unroller.layout().readouts()[r].index];
        for (std::size_t k = 0; k < logits.cols; ++k) {
          all.view()(row, k) = parameters[factors_ + k] * logits(r, k);
        }
      }
      if (visit) visit(unroller);
    };
    std::vector<float> zeros;
    batches.Drain([&](std::size_t index) {
      const std::size_t first = index * group;
      const auto batch =
          std::span(readouts.sequences).subspan(first, std::min(group, count - first));
      zeros.assign(group * state_size_, 0);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        if (batch[i].state == nullptr) batch[i].state = zeros.data() + i * state_size_;
      }
      unroller.ForwardInPieces(parameters.data(), batch, collect);
    });
  });
  return all;
}

void RecurrentNet::Logits(const Floats& parameters, const Inputs& inputs,
                          std::span<const std::uint32_t> rows, ThreadPool& pool,
                          const UseLogits& use) const {
  Readouts readouts(inputs, rows);
  use(0, Run(parameters, inputs.Steps(), readouts, pool).view());
}

void RecurrentNet::FinalStates(const Floats& parameters, const Inputs& inputs, float* states,
                               std::size_t stride, ThreadPool& pool) const {
  Readouts readouts(inputs, inputs.AllRows());
  Run(parameters, inputs.Steps(), readouts, pool, [&](Unroller& unroller) {
    for (const auto [row, index] : unroller.layout().readouts()) {
      unroller.CopyState(row, states + readouts.positions[index] * stride);
    }
  });
}

kernels::Panels RecurrentNet::Step(const Floats& parameters, const Inputs& inputs, float* states,
                                   std::size_t stride, ThreadPool& pool) const {
  Readouts readouts(inputs, inputs.AllRows());
  for (Sequence& row : readouts.sequences) row.state = states + row.steps.begin * stride;
  return Run(parameters, inputs, readouts, pool);
}

ops::Value RecurrentNet::Lower(const Floats& parameters, ops::Value x, ops::Value& state) const {
  std::vector<ops::Value> states;
  states.reserve(graph_.layers.size());
  for (std::size_t first = 0; const auto& layer : graph_.layers) {
    states.push_back(
        state.Slice(std::exchange(first, first + layer->state_size), layer->state_size));
  }
  const ops::Value logits = graph_.Lower(parameters, x, states);
  state = ops::Concat(states);
  const float* const factors = &parameters[factors_];
  return logits * std::vector<double>(factors, factors + logits.width);
}

}  // namespace lamella::net
