#include "net/recurrent/through_time.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/machine.h"
#include "kernels/simd/subnormals.h"
#include "kernels/spatial.h"

namespace lamella::net {
namespace {

constexpr std::size_t kLessonsInGroup = 16;
constexpr std::size_t kStepsInGroup = 1 << 16;
constexpr std::size_t kGroupsInChunk = 8;
constexpr std::size_t kWorkForGroupThread = 500'000;

kernels::View Flat(Floats& buffer) {
  return {buffer.data(), buffer.size() / kernels::kPanel, kernels::kPanel, 0};
}

}  // namespace

ThroughTime::ThroughTime(const Recurrent& net, const Options& options, const Plan& plan,
                         MemberInit given, ThreadPool& pool)
    : Objective(net, given.examples, pool),
      net_(net),
      examples_(given.examples),
      pool_(pool),
      clip_(plan.clip),
      rows_(std::move(given.rows)),
      marks_(examples_.inputs, rows_) {
  CutLessons(plan.span);
  order_.resize(lessons_.size());
  std::iota(order_.begin(), order_.end(), 0);
  const std::size_t batch = BatchSize(options, lessons_.size());
  const std::size_t steps = std::min(longest_, plan.span);
  group_ = std::clamp<std::size_t>(kStepsInGroup / longest_, 1, std::min(batch, kLessonsInGroup));
  partials_.resize(std::min(RoundUp(batch, group_) / group_, kGroupsInChunk));
  const std::size_t threads = std::clamp<std::size_t>(WorkPerChunk() / kWorkForGroupThread, 1,
                                                      std::min(pool.size(), partials_.size()));
  const std::size_t floats = threads * group_ * (steps + 1) * net.cell().columns().work.end +
                             (partials_.size() + threads + 8) * net.BufferSize();
  RequireMemory(4 * static_cast<double>(floats * *options.members), "training",
                "use a smaller --hidden, --members or --truncate");

  parameters_ = net.FirstParameters(given.seed, *options.initial_range);
  learns_ = Floats(net.cell().buffer_size());
  for (const Recurrent::Array& array : net.Arrays()) {
    for (const std::size_t at : array.offsets) {
      if (at < learns_.size()) learns_[at] = 1;
    }
  }
  gradient_ = Floats(learns_.size());
  for (Partial& partial : partials_) partial.gradient = Floats(learns_.size());
  if (std::ranges::any_of(lessons_, &Lesson::goes_on)) {
    starts_ = Floats(lessons_.size() * net.ContextWidth());
  }
  contexts_ = Floats(group_ * partials_.size() * net.ContextWidth());
  while (workers_.size() < threads) workers_.push_back({Tape(net.cell(), group_, steps)});
}

// A stretch begins where the last one ended, or as late as it must to reach a mark.
void ThroughTime::CutLessons(std::size_t span) {
  for (auto [steps, context, marks] : marks_.lanes) {
    while (steps.size() > 0) {
      const std::size_t reach = marks_.steps[marks.begin] + 1;
      const std::size_t begin = reach - std::min(reach - steps.begin, span);
      const std::size_t end = begin + std::min(steps.end - begin, span);
      const std::size_t first_mark = marks.begin;
      while (marks.size() > 0 && marks_.steps[marks.begin] < end) ++marks.begin;
      lessons_.push_back(
          {{steps.begin, begin}, {begin, end}, {first_mark, marks.begin}, end < steps.end});
      longest_ = std::max(longest_, end - std::exchange(steps.begin, end));
    }
  }
}

std::size_t ThroughTime::RowsIn(std::span<const std::uint32_t> lessons) const {
  std::size_t rows = 0;
  for (const std::size_t lesson : lessons) rows += lessons_[lesson].marks.size();
  return rows;
}

std::size_t ThroughTime::WorkPerChunk() const {
  return group_ * partials_.size() * longest_ * net_.WorkForStep();
}

double ThroughTime::Accumulate(std::span<const std::uint32_t> lessons, float scale,
                               const GradientSink* sink) {
  chunk_.assign(lessons.begin(), lessons.end());
  std::ranges::sort(chunk_, std::greater(), [&](std::size_t lesson) {
    return std::pair(lessons_[lesson].steps.size(), lesson);
  });
  const std::size_t groups = RoundUp(chunk_.size(), group_) / group_;
  const std::size_t threads = std::min(workers_.size(), groups);
  pool_.Run(threads, [&](std::size_t thread) {
    const kernels::FlushSubnormals flush;
    for (std::size_t group = thread; group < groups; group += threads) {
      Learn(IndexRange::Even(chunk_.size(), group, groups), scale, workers_[thread],
            partials_[group]);
    }
  });

  const kernels::FlushSubnormals flush;
  const std::size_t width = net_.ContextWidth();
  for (std::size_t place = 0; place < chunk_.size(); ++place) {
    if (!lessons_[chunk_[place]].goes_on) continue;
    std::copy_n(&contexts_[place * width], width, &starts_[(chunk_[place] + 1) * width]);
  }
  double loss = 0;
  for (Partial& partial : std::span(partials_).first(groups)) {
    kernels::Combine(kernels::Combination::kAdd, Flat(partial.gradient), Flat(gradient_));
    loss += partial.loss;
  }
  if (sink != nullptr) HandOn(*sink);
  return loss;
}

void ThroughTime::Learn(IndexRange places, float scale, Worker& worker, Partial& partial) {
  const Inputs& steps = examples_.inputs.Steps();
  const std::size_t width = net_.ContextWidth();
  auto& [tape, lanes, rows, losses] = worker;
  lanes.clear();
  for (std::size_t place = places.begin; place < places.end; ++place) {
    float* const context = &contexts_[place * width];
    starts_.size() > 0 ? std::copy_n(&starts_[chunk_[place] * width], width, context)
                       : std::fill_n(context, width, 0);
    const IndexRange run_up = lessons_[chunk_[place]].run_up;
    if (run_up.size() > 0) lanes.push_back({run_up, context, {0, 0}});
  }
  std::ranges::sort(lanes, std::greater(), [](const Lane& lane) { return lane.steps.size(); });
  tape.Run(parameters_.data(), steps, lanes, marks_, [](std::span<const Tape::Stop>) {});

  lanes.clear();
  for (std::size_t place = places.begin; place < places.end; ++place) {
    const Lesson& lesson = lessons_[chunk_[place]];
    lanes.push_back({lesson.steps, &contexts_[place * width], lesson.marks});
  }
  tape.Forward(parameters_.data(), steps, lanes);
  const std::span<const Tape::Stop> stops = tape.StopsOf(lanes, marks_);
  rows.clear();
  for (const Tape::Stop stop : stops) rows.push_back(rows_[marks_.places[stop.mark]]);
  losses.resize(rows.size());
  net_.outputs().Differentiate(tape.SumsAt(parameters_.data(), stops), examples_, rows, scale,
                               losses);
  partial.loss = std::accumulate(losses.begin(), losses.end(), 0.0);
  std::ranges::fill(partial.gradient, 0);
  tape.Backward(parameters_.data(), stops, partial.gradient.data());
}

void ThroughTime::HandOn(const GradientSink& sink) {
  using Kind = GradientPiece::Kind;
  kernels::Combine(kernels::Combination::kMultiply, Flat(learns_), Flat(gradient_));
  const double length =
      std::sqrt(std::transform_reduce(gradient_.begin(), gradient_.end(), 0.0, std::plus(),
                                      [](double slope) { return slope * slope; }));
  if (clip_ > 0 && length > clip_) {
    for (float& slope : gradient_) slope *= static_cast<float>(clip_ / length);
  }
  const auto hand_on = [&](std::size_t offset, std::size_t count, Kind kind) {
    sink.take({offset, std::span(gradient_).subspan(offset, kernels::Padded(count)), kind});
  };
  for (const Projection& projection : net_.cell().projections()) {
    hand_on(projection.weights, projection.biases - projection.weights, Kind::kWeights);
    hand_on(projection.biases, projection.to.size(), Kind::kBiases);
  }
  if (const IndexRange decays = net_.cell().decays(); decays.size() > 0) {
    hand_on(decays.begin, decays.size(), Kind::kBiases);
  }
  std::ranges::fill(gradient_, 0);
}

}  // namespace lamella::net
