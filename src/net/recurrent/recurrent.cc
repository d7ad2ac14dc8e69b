#include "net/recurrent/recurrent.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/fail.h"
#include "base/random.h"
#include "kernels/simd/subnormals.h"
#include "learner/learner.h"

namespace lamella::net {
namespace {

std::vector<std::uint32_t> IndicesIn(std::span<const IndexRange> blocks, std::size_t offset = 0) {
  std::vector<std::uint32_t> indices;
  for (const IndexRange block : blocks) {
    for (std::size_t i = block.begin; i < block.end; ++i) indices.push_back(offset + i);
  }
  return indices;
}

}  // namespace

Recurrent::Recurrent(const Cell::Plan& plan, const InputShape& inputs, const OutputSpecs& targets,
                     const Options& options)
    : plan_(plan),
      outputs_(inputs, targets, options, std::nullopt),
      cell_(Cell::Make(plan, outputs_)) {
  if (const std::size_t weights = WorkForStep() * *options.members; weights > kMaxWeights) {
    Fail("the nets would have {} weights, and the limit is {}; use a smaller --hidden", weights,
         kMaxWeights);
  }
}

std::size_t Recurrent::BufferSize() const {
  return cell_->buffer_size() + kernels::Padded(outputs_.Units());
}

void Recurrent::ScaleOutputs(std::span<const float> factors, Floats& parameters) const {
  for (std::size_t at = cell_->buffer_size(); const float factor : factors) {
    parameters[at++] *= factor;
  }
}

std::vector<Recurrent::Array> Recurrent::Arrays() const {
  std::vector<Array> arrays;
  const auto add_list = [&](std::string name, std::vector<std::uint32_t> offsets) {
    arrays.push_back({std::move(name), {offsets.size()}, std::move(offsets)});
  };
  for (const Projection& projection : cell_->projections()) {
    const std::vector<std::uint32_t> inputs = IndicesIn(projection.inputs);
    const std::vector<std::uint32_t> units = IndicesIn(projection.units);
    Array& weights = arrays.emplace_back(
        Array{fmt::format("{}.weight", projection.name), {units.size(), inputs.size()}});
    const std::size_t stride = kernels::StrideFor(projection.from.size());
    for (const std::size_t unit : units) {
      for (const std::size_t input : inputs) {
        weights.offsets.push_back(projection.weights + kernels::OffsetIn(stride, input, unit));
      }
    }
    add_list(fmt::format("{}.bias", projection.name),
             IndicesIn(projection.units, projection.biases));
  }
  if (cell_->decays().size() > 0) add_list("decay", IndicesIn({{cell_->decays()}}));
  add_list("sharpness", IndicesIn({{IndexRange{0, outputs_.Units()}}}, cell_->buffer_size()));
  return arrays;
}

Floats Recurrent::FirstParameters(std::uint64_t seed, double range) const {
  Floats parameters(BufferSize());
  Random random(seed, Purpose::kWeights);
  for (const Array& array : Arrays()) {
    for (const std::size_t at : array.offsets) {
      parameters[at] =
          at < cell_->buffer_size() ? static_cast<float>((2 * random.Uniform() - 1) * range) : 1;
    }
  }
  return parameters;
}

std::size_t Recurrent::ContextWidth() const {
  return kernels::Padded(cell_->columns().context.size());
}

std::size_t Recurrent::WorkForStep() const {
  std::size_t work = 0;
  for (const Projection& own : cell_->projections()) work += (own.from.size() + 1) * own.to.size();
  return work;
}

void Recurrent::Walk(const Floats& parameters, const Inputs& steps, Marks& marks, ThreadPool& pool,
                     const Visit& visit) const {
  constexpr std::size_t kMostLanes = 24;
  constexpr std::size_t kMostValues = 1 << 16;  // on a tape
  constexpr std::size_t kWorkForThread = 1'000'000;
  if (marks.lanes.empty()) return;
  std::ranges::stable_sort(marks.lanes, std::greater(),
                           [](const Lane& lane) { return lane.steps.size(); });
  const std::size_t count = marks.lanes.size();
  const std::size_t longest = marks.lanes[0].steps.size();
  const std::size_t threads = std::clamp<std::size_t>(
      count * longest * WorkForStep() / kWorkForThread, 1, std::min(pool.size(), count));
  const std::size_t group = std::min(count / threads, kMostLanes);
  const std::size_t window =
      std::clamp<std::size_t>(kMostValues / (group * cell_->columns().work.end), 1, longest);

  std::atomic<std::size_t> next = 0;
  std::atomic<bool> cancelled = false;
  pool.Run(threads, [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    Tape tape(*cell_, group, window);
    Floats zeros(group * ContextWidth());
    for (std::size_t first = 0; (first = next.fetch_add(group)) < count;) {
      const auto lanes = std::span(marks.lanes).subspan(first, std::min(group, count - first));
      std::ranges::fill(zeros, 0);
      for (std::size_t i = 0; i < lanes.size(); ++i) {
        if (lanes[i].context == nullptr) lanes[i].context = &zeros[i * ContextWidth()];
      }
      tape.Run(parameters.data(), steps, lanes, marks, [&](std::span<const Tape::Stop> stops) {
        if (thread == 0 && pool.control().Cancelled()) cancelled = true;
        if (cancelled) throw Interrupted();
        visit(tape, stops);
      });
    }
  });
}

kernels::Panels Recurrent::SumsAt(const Floats& parameters, const Inputs& steps, Marks& marks,
                                  ThreadPool& pool) const {
  kernels::Panels all(marks.places.size(), outputs_.Units());
  const float* const factors = &parameters[cell_->buffer_size()];
  Walk(parameters, steps, marks, pool, [&](Tape& tape, std::span<const Tape::Stop> stops) {
    const kernels::View sums = tape.SumsAt(parameters.data(), stops);
    for (std::size_t r = 0; r < sums.rows; ++r) {
      for (std::size_t k = 0; k < sums.cols; ++k) {
        all.view()(marks.places[stops[r].mark], k) = factors[k] * sums(r, k);
      }
    }
  });
  return all;
}

void Recurrent::Logits(const Floats& parameters, const Inputs& inputs,
                       std::span<const std::uint32_t> all, ThreadPool& pool,
                       const UseLogits& use) const {
  Marks marks(inputs, all);
  use(0, SumsAt(parameters, inputs.Steps(), marks, pool).view());
}

Floats Recurrent::Contexts(const Floats& parameters, const Inputs& inputs, ThreadPool& pool) const {
  Marks marks(inputs, inputs.AllRows());
  Floats contexts(inputs.rows * ContextWidth());
  Walk(parameters, inputs.Steps(), marks, pool, [&](Tape& tape, std::span<const Tape::Stop> stops) {
    for (const auto [row, mark] : stops) {
      tape.CopyContext(row, &contexts[marks.places[mark] * ContextWidth()]);
    }
  });
  return contexts;
}

kernels::Panels Recurrent::Step(const Floats& parameters, const Inputs& inputs, Floats& contexts,
                                ThreadPool& pool) const {
  Marks marks(inputs, inputs.AllRows());
  for (Lane& lane : marks.lanes) lane.context = &contexts[lane.steps.begin * ContextWidth()];
  return SumsAt(parameters, inputs, marks, pool);
}

}  // namespace lamella::net
