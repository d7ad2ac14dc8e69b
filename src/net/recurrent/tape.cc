#include "net/recurrent/tape.h"

#include <algorithm>
#include <numeric>

#include "kernels/dense.h"
#include "kernels/layout.h"
#include "kernels/spatial.h"

namespace lamella::net {
namespace {

using kernels::Combination;
using kernels::kPanel;
using kernels::View;

template <class T>
kernels::PanelView<T> AsRow(T* values, std::size_t count) {
  return {values, 1, count, kPanel};
}

}  // namespace

Marks::Marks(const Inputs& inputs, std::span<const std::uint32_t> rows) : places(rows.size()) {
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {},
                           [&](std::size_t place) { return inputs.SpanOf(rows[place]).last; });
  for (const std::size_t place : places) {
    const auto [first, last] = inputs.SpanOf(rows[place]);
    if (lanes.empty() || lanes.back().steps.begin != first) {
      lanes.push_back({{first, first}, nullptr, {steps.size(), steps.size()}});
    }
    steps.push_back(last);
    lanes.back().steps.end = last + 1;
    lanes.back().marks.end = steps.size();
  }
}

Tape::Tape(const Cell& cell, std::size_t lanes, std::size_t steps)
    : cell_(cell),
      most_steps_(steps),
      rows_(lanes * (steps + 1), cell.columns().work.end),
      scratch_(lanes + 1, cell.columns().work.end),
      errors_(lanes, cell.columns().context.end) {}

bool Tape::CutWindow(const Marks& marks) {
  window_.clear();
  for (Lane& lane : rest_) {
    if (lane.steps.size() == 0) break;
    Lane& part = window_.emplace_back(lane);
    lane.steps.begin = part.steps.end = std::min(lane.steps.end, lane.steps.begin + most_steps_);
    while (lane.marks.size() > 0 && marks.steps[lane.marks.begin] < part.steps.end) {
      ++lane.marks.begin;
    }
    part.marks.end = lane.marks.begin;
  }
  return !window_.empty();
}

// A lane's last row starts no step. Its deltas stay zero, so its inputs may be any.
void Tape::LayOut(const Inputs& steps, std::span<const Lane> lanes) {
  const Cell::Columns& columns = cell_.columns();
  blocks_ = {0};
  sources_.clear();
  const View work = Part(rows_.view(), columns.work);
  kernels::Clear(work.Rows(0, lanes.size()));
  for (std::size_t step = 0, here = lanes.size(); here > 0; ++step) {
    std::size_t going = here;
    while (going > 0 && lanes[going - 1].steps.size() == step) --going;
    for (std::size_t lane = 0; lane < here; ++lane) {
      sources_.push_back(lanes[lane].steps.begin + (lane < going ? step : 0));
    }
    if (going < here) kernels::Clear(work.Rows(blocks_.back() + going, here - going));
    blocks_.push_back(sources_.size());
    here = going;
  }
  steps.Expand(sources_, Part(rows_.view(), columns.input).Rows(0, sources_.size()));
  for (std::size_t row = 0; const Lane& lane : lanes) {
    kernels::Combine(Combination::kSet, AsRow(lane.context, columns.context.size()),
                     Part(rows_.view(), columns.context).Rows(row++, 1));
  }
}

Cell::Step Tape::StepAt(std::size_t step, const float* parameters) {
  const std::size_t lanes = blocks_[step + 2] - blocks_[step + 1];
  return {parameters, rows_.view().Rows(blocks_[step], lanes),
          rows_.view().Rows(blocks_[step + 1], lanes), scratch_.view().Rows(0, lanes)};
}

void Tape::Forward(const float* parameters, const Inputs& steps, std::span<const Lane> lanes) {
  LayOut(steps, lanes);
  for (std::size_t step = 0; step < lanes[0].steps.size(); ++step) {
    cell_.Forward(StepAt(step, parameters));
  }
  for (std::size_t place = 0; const Lane& lane : lanes) {
    CopyContext(blocks_[lane.steps.size()] + place++, lane.context);
  }
}

std::span<const Tape::Stop> Tape::StopsOf(std::span<const Lane> lanes, const Marks& marks) {
  stops_.clear();
  for (std::size_t place = 0; const Lane& lane : lanes) {
    for (std::uint32_t mark = lane.marks.begin; mark < lane.marks.end; ++mark) {
      const std::size_t block = marks.steps[mark] - lane.steps.begin + 1;
      stops_.push_back({static_cast<std::uint32_t>(blocks_[block] + place), mark});
    }
    ++place;
  }
  std::ranges::sort(stops_, {}, [](Stop stop) { return std::pair(stop.row, stop.mark); });
  return stops_;
}

void Tape::CopyContext(std::size_t row, float* context) const {
  const IndexRange columns = cell_.columns().context;
  kernels::Combine(Combination::kSet, Part(rows_.view(), columns).Rows(row, 1),
                   AsRow(context, columns.size()));
}

View Tape::SumsAt(const float* parameters, std::span<const Stop> stops) {
  const Projection& last = cell_.projections().back();
  if (sums_.view().rows < stops.size()) {
    hidden_ = {stops.size(), last.from.size()};
    sums_ = {stops.size(), last.to.size()};
  }
  for (std::size_t row = 0; const Stop stop : stops) {
    kernels::Combine(Combination::kSet, Part(rows_.view(), last.from).Rows(stop.row, 1),
                     hidden_.view().Rows(row++, 1));
  }
  const View sums = sums_.view().Rows(0, stops.size());
  if (!stops.empty()) last.Apply(parameters, hidden_.view().Rows(0, stops.size()), sums);
  return sums;
}

void Tape::TurnWeights(const float* parameters) {
  for (std::size_t i = 0; const Projection& projection : cell_.projections()) {
    if (i == turned_.size()) turned_.emplace_back(projection.to.size(), projection.back);
    kernels::Transpose(projection.In(parameters).Rows(0, projection.back), turned_[i++].view());
  }
}

void Tape::Backward(const float* parameters, std::span<const Stop> stops, float* gradient) {
  TurnWeights(parameters);
  const View deltas = sums_.view().Rows(0, stops.size());
  const View hidden = hidden_.view().Rows(0, stops.size());
  cell_.projections().back().AddGradient(hidden, deltas, gradient);
  kernels::Backward(kernels::Precision::kF32, deltas, turned_.back().view(), false, hidden);

  kernels::Clear(errors_.view());
  std::size_t left = stops.size();
  for (std::size_t step = blocks_.size() - 2; step-- > 0;) {
    const std::size_t after = blocks_[step + 1];
    for (; left > 0 && stops[left - 1].row >= after; --left) {
      kernels::Combine(Combination::kAdd, hidden.Rows(left - 1, 1),
                       errors_.view().Rows(stops[left - 1].row - after, 1).Cols(0, hidden.cols));
    }
    const Cell::Step own = StepAt(step, parameters);
    cell_.Backward(own, turned_, errors_.view().Rows(0, own.after.rows), gradient);
  }

  const View all = rows_.view().Rows(0, blocks_.back());
  for (const Projection& projection : cell_.projections()) {
    if (projection.to.end > all.cols) continue;
    projection.AddGradient(Part(all, projection.from), Part(all, projection.to), gradient);
  }
}

}  // namespace lamella::net
