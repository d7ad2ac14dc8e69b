#include "pipeline/model/extrapolation.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/append.h"
#include "base/fail.h"
#include "base/value_range.h"
#include "features/export/lowering.h"
#include "learner/distributions/parameters.h"
#include "net/duplicate_rows.h"

namespace lamella {
namespace {

using ops::Value;

constexpr const char* kAxesName = "extrapolation.axes";
constexpr const char* kSpreadsName = "extrapolation.spreads";

// Nothing changes beyond this many widths of a range, so that a wild cell gives a finite result.
constexpr double kFarthest = 20;

// The positions at which each partial dependence is measured, and the rows that it averages.
constexpr std::size_t kPositions = 16;
constexpr std::size_t kBackgroundRows = 8;
constexpr std::size_t kMostTrends = 32;  // the columns that correlate most with a target
constexpr std::size_t kRowsSampled = 1000;

bool Widens(const OutputSpec& output) { return HasLearnedSpread(output.regression().family); }

// Returns how many of the target's spreads a distribution widens by. It starts slowly, since new
// rows often lie just outside the range, and then grows as the distance does.
template <class Number>
Number WideningAt(Number distance) {
  return distance * distance / (distance + 0.5);
}

// A least-squares line through values at even steps of 1.
struct Line {
  double slope = 0;
  double r2 = 0;

  explicit Line(std::span<const double> values) {
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    double product = 0;
    double squares = 0;
    for (double x = (1 - count) / 2; const double value : values) {
      product += x++ * (value - mean);
      squares += (value - mean) * (value - mean);
    }
    slope = product / (count * (count * count - 1) / 12);
    r2 = squares > 0 ? slope * product / squares : 0;
  }
};

// Returns the slope at the end of a partial dependence curve, over its whole width, or 0 unless the
// trend is steady: nearly straight over the last half, large enough to matter, and not levelling
// off.
double SteadySlope(std::span<const double> curve, double spread) {
  const Line half(curve.last(curve.size() / 2));
  const Line quarter(curve.last(curve.size() / 4));
  const double slope = half.slope * static_cast<double>(curve.size() - 1);
  return half.r2 >= 0.9 && std::abs(slope) >= 0.1 * spread && quarter.slope / half.slope >= 0.5
             ? slope
             : 0;
}

// Returns the chosen rows, each `copies` times in turn.
Inputs Repeated(const Inputs& inputs, std::span<const std::uint32_t> rows, std::size_t copies) {
  const InputShape& shape = inputs.shape;
  const std::size_t categories = shape.category_counts.size();
  Inputs some{shape, rows.size() * copies,
              Floats::Uninitialized(rows.size() * copies * shape.numbers)};
  if (shape.sparse > 0) some.sparse_starts = {0};
  for (std::size_t i = 0; i < some.rows; ++i) {
    const std::size_t row = rows[i % rows.size()];
    std::copy_n(&inputs.numbers[row * shape.numbers], shape.numbers,
                &some.numbers[i * shape.numbers]);
    Append(some.codes, std::span(inputs.codes).subspan(row * categories, categories));
    if (shape.sparse == 0) continue;
    const std::size_t first = inputs.sparse_starts[row];
    const std::size_t count = inputs.sparse_starts[row + 1] - first;
    Append(some.sparse_indices, std::span(inputs.sparse_indices).subspan(first, count));
    Append(some.sparse_values, std::span(inputs.sparse_values).subspan(first, count));
    some.sparse_starts.push_back(some.sparse_values.size());
  }
  return some;
}

// Returns the greatest absolute correlation of a number with a regression target, or -1 if the
// number has too few values to show a trend.
double Relevance(const Examples& training, std::span<const std::uint32_t> rows,
                 std::size_t number) {
  constexpr std::size_t kFewestValues = 5;
  std::vector<float> values = Mapped(rows, [&](std::size_t row) {
    const float value = training.inputs.numbers[row * training.inputs.shape.numbers + number];
    return std::isnan(value) ? 0 : value;
  });
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(rows.size());
  double greatest = 0;
  for (std::size_t target = 0; target < training.outputs.size(); ++target) {
    double product = 0;
    double squares = 1e-30;
    for (std::size_t i = 0; i < rows.size() && Widens(training.outputs[target]); ++i) {
      product += (values[i] - mean) * training.TargetsOf(rows[i])[target];
      squares += (values[i] - mean) * (values[i] - mean);
    }
    greatest =
        std::max(greatest, std::abs(product) / std::sqrt(squares) / training.spreads[target]);
  }
  SortUnique(values);
  return values.size() >= kFewestValues ? greatest : -1;
}

}  // namespace

double Extrapolation::Axis::Beyond(float encoded) const {
  if (!(encoded < low || encoded > high)) return 0;
  return std::clamp(scaler.Inverse(encoded) - (encoded > high ? 1 : 0), -kFarthest, kFarthest);
}

void Extrapolation::Axis::SetRange(float least, float greatest) {
  low = least;
  high = greatest;
  scaler.centre = 0;
  scaler.scale = 1;
  const double start = scaler.Inverse(low);
  scaler.scale = 1 / (scaler.Inverse(high) - start);
  scaler.centre = -start * scaler.scale;
}

std::vector<Extrapolation::Axis> Extrapolation::AxesOf(const InputEncoder& encoder,
                                                       std::size_t targets) {
  std::vector<Axis> axes;
  for (std::size_t i = 0; const InputColumn& column : encoder.Columns()) {
    const Scaler* scaler = encoder.features[i++].encoder->axis_scaler();
    for (std::size_t number = column.numbers.begin;
         scaler != nullptr && number < column.numbers.end; ++number) {
      axes.push_back({number, *scaler, 0, 0, std::vector<double>(2 * targets)});
    }
  }
  return axes;
}

Extrapolation Extrapolation::Fit(const InputEncoder& encoder, const Examples& training,
                                 const Predictor& predictor, ThreadPool& pool) {
  const Inputs& inputs = training.inputs;
  if (std::ranges::none_of(training.outputs, Widens) || inputs.shape.pixels) return {};
  Extrapolation fitted;
  fitted.targets_ = training.outputs;
  fitted.spreads_ = training.spreads;
  std::vector<ValueRange> ranges(inputs.shape.numbers);
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    for (std::size_t i = 0; i < ranges.size() && training.Weight(row) > 0; ++i) {
      ranges[i].Add(inputs.numbers[row * ranges.size() + i]);
    }
  }
  for (Axis& axis : AxesOf(encoder, training.outputs.size())) {
    const auto [low, high] = ranges[axis.number];
    if (!(low < high)) continue;
    axis.SetRange(static_cast<float>(low), static_cast<float>(high));
    fitted.axes_.push_back(std::move(axis));
  }
  if (!fitted.axes_.empty() && predictor.IsFlatBeyondTrainingRange()) {
    // As in a net's own fit, a small table's weights then count as copies, in any order.
    constexpr std::size_t kMostRowsMerged = 256;
    std::optional<Examples> merged;
    if (inputs.rows <= kMostRowsMerged) merged = net::MergeDuplicateRows(training);
    fitted.FitTrends(merged ? *merged : training, predictor, pool);
  }
  return fitted;
}

void Extrapolation::FitTrends(const Examples& training, const Predictor& predictor,
                              ThreadPool& pool) {
  constexpr double kLittleNoise = 0.02;  // of the target's variance
  constexpr std::size_t kRowsForNoise = 128;
  const Inputs& inputs = training.inputs;
  const std::vector<std::uint32_t> sample = inputs.SampleOfRows(kRowsSampled);
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const double relevance = Relevance(training, sample, axes_[i].number);
    if (relevance >= 0) ranked.emplace_back(-relevance, i);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kMostTrends));
  if (ranked.empty()) return;

  const std::vector<std::uint32_t> background = inputs.SampleOfRows(kBackgroundRows);
  Inputs probes = Repeated(inputs, background, ranked.size() * kPositions);
  for (std::size_t row = 0; row < probes.rows; ++row) {
    const std::size_t probe = row / background.size();
    const Axis& axis = axes_[ranked[probe / kPositions].second];
    probes.numbers[row * inputs.shape.numbers + axis.number] =
        axis.scaler(static_cast<double>(probe % kPositions) / (kPositions - 1));
  }
  const std::vector<float> outputs = predictor.Predict(probes, pool);
  const std::vector<std::uint32_t> checked = inputs.SampleOfRows(kRowsForNoise);
  const std::vector<float> fits = predictor.Predict(Repeated(inputs, checked, 1), pool);
  const std::size_t width = outputs.size() / probes.rows;

  outgrows_.resize(targets_.size());
  for (std::size_t target = 0; const IndexRange columns : OutputColumns(targets_, width)) {
    double noise = 0;
    for (std::size_t i = 0; i < checked.size(); ++i) {
      const double error = fits[i * width + columns.begin] - training.TargetsOf(checked[i])[target];
      noise += std::pow(error / spreads_[target], 2) / static_cast<double>(checked.size());
    }
    for (std::size_t i = 0; i < ranked.size() && Widens(targets_[target]); ++i) {
      std::array<double, kPositions> curve{};
      for (std::size_t at = 0; at < kPositions * background.size(); ++at) {
        curve.at(at / background.size()) +=
            outputs[(i * kPositions * background.size() + at) * width + columns.begin] /
            static_cast<double>(background.size());
      }
      const double above = SteadySlope(curve, spreads_[target]);
      std::ranges::reverse(curve);
      const double below = -SteadySlope(curve, spreads_[target]);
      axes_[ranked[i].second].slopes[2 * target] = below;
      axes_[ranked[i].second].slopes[2 * target + 1] = above;
      if ((below != 0 || above != 0) && noise < kLittleNoise) outgrows_[target] = true;
    }
    ++target;
  }
}

// Each axis is a row: the index of its number, the ends of its range, and its slopes.
void Extrapolation::Save(Tensors& tensors) const {
  if (axes_.empty()) return;
  std::vector<double> table;
  for (const Axis& axis : axes_) {
    table.insert(table.end(), {static_cast<double>(axis.number), axis.low, axis.high});
    Append(table, axis.slopes);
  }
  tensors[kAxesName] = {{axes_.size(), 3 + 2 * targets_.size()}, std::move(table)};
  tensors[kSpreadsName] = VectorTensor(spreads_);
}

Extrapolation Extrapolation::Load(const Tensors& tensors, const InputEncoder& encoder,
                                  const OutputSpecs& targets) {
  if (!tensors.contains(kAxesName)) return {};
  Extrapolation loaded;
  loaded.targets_ = targets;
  loaded.spreads_ = ValuesOf<double>(tensors, kSpreadsName, {targets.size()});
  const std::size_t width = 3 + 2 * targets.size();
  std::span<const double> rest = ValuesOf<double>(tensors, kAxesName);
  for (Axis& axis : AxesOf(encoder, targets.size())) {
    if (rest.size() < width || rest[0] != static_cast<double>(axis.number)) continue;
    if (!(rest[1] < rest[2] && std::abs(rest[1]) <= FLT_MAX && std::abs(rest[2]) <= FLT_MAX)) break;
    axis.SetRange(static_cast<float>(rest[1]), static_cast<float>(rest[2]));
    std::ranges::copy(rest.subspan(3, width - 3), axis.slopes.begin());
    loaded.axes_.push_back(std::move(axis));
    rest = rest.subspan(width);
  }
  if (!rest.empty()) Fail("its training ranges do not match its columns");
  return loaded;
}

void Extrapolation::Apply(const Inputs& inputs, std::span<float> outputs) const {
  std::vector<double> trends(axes_.empty() ? 0 : targets_.size());
  for (std::size_t row = 0; row < inputs.rows && !axes_.empty(); ++row) {
    double distance = 0;
    for (const Axis& axis : axes_) {
      const double beyond = axis.Beyond(inputs.numbers[row * inputs.shape.numbers + axis.number]);
      if (beyond == 0) continue;
      distance = std::max(distance, std::abs(beyond));
      for (std::size_t target = 0; target < trends.size(); ++target) {
        trends[target] += beyond * axis.slopes[2 * target + (beyond > 0 ? 1 : 0)];
      }
    }
    if (distance == 0) continue;
    const std::size_t width = outputs.size() / inputs.rows;
    for (std::size_t target = 0; const IndexRange columns : OutputColumns(targets_, width)) {
      const ParameterRoles roles(targets_[target].regression().family, columns.size());
      for (std::size_t k = 0; k < columns.size() && Widens(targets_[target]); ++k) {
        outputs[row * width + columns.begin + k] +=
            static_cast<float>(trends[target] * roles.shifts[k] +
                               WideningAt(distance) * spreads_[target] * roles.widens[k]);
      }
      trends[target++] = 0;
    }
  }
}

Value Extrapolation::Lower(const ops::Row& row, Value outputs) const {
  if (axes_.empty()) return outputs;
  const auto each = [&](const auto& field) {
    return Mapped(axes_, [&](const Axis& axis) -> double { return std::invoke(field, axis); });
  };
  const Value numbers = Gather(row.numbers, Mapped(axes_, [](const Axis& axis) {
                                 return static_cast<std::int32_t>(axis.number);
                               }));
  const Value known = Select(Equal(numbers, numbers), numbers, each(&Axis::low));
  const Value position = LowerInverse(Mapped(axes_, &Axis::scaler), known);
  const Value below = Clamp(position, -kFarthest, 0);
  const Value above = Clamp(position - 1.0, 0, kFarthest);
  const Value widening = WideningAt(ReduceMax(above - below));

  std::vector<Value> adjusted;
  for (const IndexRange columns : OutputColumns(targets_, outputs.width)) {
    const std::size_t target = adjusted.size();
    Value& own = adjusted.emplace_back(outputs.Slice(columns.begin, columns.size()));
    if (!Widens(targets_[target])) continue;
    const ParameterRoles roles(targets_[target].regression().family, columns.size());
    const Value down = below * each([&](const Axis& axis) { return axis.slopes[2 * target]; });
    const Value up = above * each([&](const Axis& axis) { return axis.slopes[2 * target + 1]; });
    own = roles.LowerShift(own, Sum(down + up));
    own = Cast(own + widening * spreads_[target] * roles.widens, ops::Type::kFloat);
  }
  return Concat(adjusted);
}

void Extrapolation::AddGradients(const Inputs& inputs, std::size_t target,
                                 std::span<float> gradients) const {
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    for (const Axis& axis : axes_) {
      const std::size_t at = row * inputs.shape.numbers + axis.number;
      const double beyond = axis.Beyond(inputs.numbers[at]);
      if (beyond == 0 || std::abs(beyond) == kFarthest) continue;
      gradients[at] += static_cast<float>(axis.slopes[2 * target + (beyond > 0 ? 1 : 0)] /
                                          axis.scaler.DerivativeAt(inputs.numbers[at]));
    }
  }
}

}  // namespace lamella
