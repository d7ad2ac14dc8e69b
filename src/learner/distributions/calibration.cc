#include "learner/distributions/calibration.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>
#include <set>

#include "base/append.h"
#include "base/distributions.h"
#include "features/output_spec.h"
#include "features/scaler.h"
#include "learner/distributions/family.h"
#include "learner/distributions/parameters.h"

namespace lamella {
namespace {

constexpr double kTiny = std::numeric_limits<double>::min();
constexpr std::size_t kRowsForScale = 4096;  // enough to fit a few weights

struct HeldOutRow {
  std::span<const double> outputs;
  double actual;
  double weight;
};

std::vector<HeldOutRow> SampleOf(std::span<const HeldOutRow> rows) {
  std::vector<HeldOutRow> sample(std::min(rows.size(), kRowsForScale));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = rows[i * rows.size() / sample.size()];
  return sample;
}

// Maximises the Laplace likelihood of the errors over weights that are not negative. The update is
// the multiplicative one for the Itakura-Saito divergence.
void FitScale(std::span<const HeldOutRow> all, Calibration& calibration) {
  constexpr int kIterations = 50;
  constexpr double kLeastScale = 0.01;  // of the mean absolute error
  const std::vector<HeldOutRow> rows = SampleOf(all);
  const auto terms =
      Mapped(rows, [&](const HeldOutRow& row) { return calibration.ScaleTerms(row.outputs); });
  const auto count = static_cast<double>(rows.size());
  double mean_error = kTiny;
  std::array<double, 4> mean_terms{};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    mean_error += std::abs(rows[i].actual - rows[i].outputs[0]) / count;
    for (std::size_t k = 0; k < mean_terms.size(); ++k) mean_terms[k] += terms[i][k] / count;
  }
  std::array<double, 4>& weights = calibration.weights;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    weights[k] = mean_terms[k] > 0 ? mean_error / mean_terms[k] / 4 : 0;
  }
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    std::array<double, 4> rises{};
    std::array<double, 4> falls{};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double scale =
          std::inner_product(weights.begin(), weights.end(), terms[i].begin(), 0.0);
      const double ratio = std::abs(rows[i].actual - rows[i].outputs[0]) / scale;
      for (std::size_t k = 0; k < weights.size(); ++k) {
        const double part = rows[i].weight * (weights[k] * terms[i][k] / scale);
        falls[k] += part;
        rises[k] += part * ratio;
      }
    }
    for (std::size_t k = 0; k < weights.size(); ++k) {
      weights[k] *= falls[k] > 0 ? rises[k] / falls[k] : 0;
    }
    weights[0] = std::max(weights[0], kLeastScale * mean_error);
  }
}

// Returns the levels that get a knot: the median, the ends of the 90% interval, and then as many
// others as leave enough rows between neighbours for a smooth density.
std::set<double> KnotLevels(double rows) {
  constexpr double kRowsBetween = 20;
  std::set<double> levels = {0, 0.05, 0.5, 0.95, 1};
  for (const double level : {0.25, 0.01, 0.1, 0.025, 0.005, 0.375, 0.175, 0.001}) {
    const auto above = levels.upper_bound(level);
    if (std::min(*above - level, level - *std::prev(above)) * rows < kRowsBetween) continue;
    levels.insert({level, 1 - level});
  }
  return levels;
}

// Sets a group's knots from two or more scores, which it sorts. A knot at the level p is the
// ceil((n + 1) p)-th of the n scores above the median, and the floor((n + 1) p)-th below it. That
// is the rank that gives conformal prediction its guarantee.
void FitKnots(std::span<WeightedValue> scores, ScoreGroup& group) {
  std::ranges::sort(scores, {}, &WeightedValue::value);
  const auto count = static_cast<double>(scores.size());
  const double per_row = TotalWeight(scores) / count;
  std::vector<double> ranks(scores.size());  // from 1 to n, spaced by the weights
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    ranks[i] = (i > 0 ? ranks[i - 1] : 0) + scores[i].weight / per_row;
  }
  std::vector<double>& xs = group.normal_quantiles;
  std::vector<double>& ys = group.scores;
  for (const double wanted : KnotLevels(count)) {
    const double level = std::clamp(wanted, 1 / (count + 1), count / (count + 1));
    if (!xs.empty() && NormalQuantile(level) < xs.back() + 1e-6) continue;
    const double rank = level * (count + 1);
    const std::ptrdiff_t at = level < 0.5
                                  ? std::ranges::upper_bound(ranks, rank + 1e-6) - ranks.begin() - 1
                                  : std::ranges::lower_bound(ranks, rank - 1e-6) - ranks.begin();
    xs.push_back(NormalQuantile(level));
    ys.push_back(scores[std::clamp<std::ptrdiff_t>(at, 0, std::ssize(scores) - 1)].value);
  }

  // Equal scores would give an infinite density, so they are spread a little, away from the median.
  const double slope = std::max((ys.back() - ys.front()) / (xs.back() - xs.front()),
                                1e-6 * (1 + std::abs(ys.front())));
  const double least_slope = slope / 50;
  const std::size_t middle = xs.size() / 2;
  for (std::size_t i = middle + 1; i < xs.size(); ++i) {
    ys[i] = std::max(ys[i], ys[i - 1] + least_slope * (xs[i] - xs[i - 1]));
  }
  for (std::size_t i = middle; i-- > 0;) {
    ys[i] = std::min(ys[i], ys[i + 1] - least_slope * (xs[i + 1] - xs[i]));
  }
  // No row shows the tails beyond the extreme scores, so they are taken to be heavy.
  const double below = std::max(Interpolate(xs, ys, xs.front()).slope, 2 * slope);
  const double above = std::max(Interpolate(xs, ys, xs.back()).slope, 2 * slope);
  xs.insert(xs.begin(), xs.front() - 1);
  ys.insert(ys.begin(), ys.front() - below);
  xs.push_back(xs.back() + 1);
  ys.push_back(ys.back() + above);
}

// Returns the support with only those ends at which many rows lie. Those rows get no score, so
// enough others must be left.
Support EndsWithMass(std::span<const HeldOutRow> rows, const Support& support) {
  const std::size_t many = std::max<std::size_t>(rows.size() / 100, 3);
  const std::size_t at_low = std::ranges::count(rows, support.low, &HeldOutRow::actual);
  const std::size_t at_high = std::ranges::count(rows, support.high, &HeldOutRow::actual);
  Support ends;
  if (at_low + at_high + kFewestCalibrationRows > rows.size()) return ends;
  if (at_low >= many) ends.low = support.low;
  if (at_high >= many) ends.high = support.high;
  return ends;
}

// Divides the rows, which it sorts, into groups of about equal size by their predictions.
void ChooseGroups(std::span<HeldOutRow> rows, Calibration& calibration) {
  constexpr std::size_t kMostGroups = 10;
  constexpr std::size_t kRowsInGroup = 300;
  const std::size_t wanted = std::clamp<std::size_t>(rows.size() / kRowsInGroup, 1, kMostGroups);
  std::ranges::stable_sort(rows, {}, [](const HeldOutRow& row) { return row.outputs[0]; });
  calibration.rows = rows.size() / wanted;
  calibration.least_prediction = rows.front().outputs[0];
  calibration.greatest_prediction = rows.back().outputs[0];
  calibration.groups.resize(1);
  // Rows with equal predictions stay together.
  for (std::size_t at = calibration.rows; at + calibration.rows / 2 < rows.size(); ++at) {
    if (rows[at].outputs[0] == rows[at - 1].outputs[0]) continue;
    calibration.groups.push_back({std::midpoint(rows[at - 1].outputs[0], rows[at].outputs[0])});
    at += calibration.rows - 1;
  }
}

// Returns the rate at which the mean of exp(-rate * prediction) over the rows is `probability`.
// That mean is convex and falls, so Newton's method approaches the rate from below.
double EventRate(std::span<const HeldOutRow> rows, double probability) {
  constexpr int kIterations = 30;
  double rate = 0;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    double excess = 0;
    double slope = 0;
    for (const auto& [outputs, actual, weight] : rows) {
      const double at_zero = std::exp(-rate * outputs[0]);
      excess += weight * (at_zero - probability);
      slope += weight * outputs[0] * at_zero;
    }
    if (!(slope > 0 && std::isfinite(excess / slope))) break;
    rate += excess / slope;
  }
  return rate;
}

// Returns a group's rows among some that are sorted by prediction. If they are too few for
// quantiles, it adds their neighbours.
std::span<const HeldOutRow> RowsNear(std::span<const HeldOutRow> rows,
                                     const Calibration& calibration, std::size_t group) {
  constexpr std::ptrdiff_t kFewest = 50;
  auto [begin, end] = std::ranges::equal_range(
      rows, group, {}, [&](const HeldOutRow& row) { return calibration.GroupOf(row.outputs[0]); });
  while (end - begin < std::min(kFewest, std::ssize(rows))) {
    if (begin != rows.begin()) --begin;
    if (end != rows.end()) ++end;
  }
  return {begin, end};
}

Calibration FitConformalScores(std::span<HeldOutRow> rows, const Support& support, bool log_link) {
  const Support ends = EndsWithMass(rows, support);
  const auto is_scored = [&](const HeldOutRow& row) {
    return row.actual > ends.low && row.actual < ends.high;
  };
  Calibration calibration;
  ChooseGroups(rows, calibration);
  const bool has_events = log_link && ends.low == 0;
  if (log_link) {
    calibration.least_prediction = has_events ? rows[calibration.rows / 2].outputs[0] : 0;
    calibration.greatest_prediction = 0;
  }
  std::vector<HeldOutRow> scored;
  std::ranges::copy_if(rows, std::back_inserter(scored), is_scored);
  FitScale(scored, calibration);

  const auto score_of = [&](const HeldOutRow& row) {
    return WeightedValue{
        (row.actual - calibration.CentreOf(row.outputs)) / calibration.ScaleOf(row.outputs),
        row.weight};
  };
  for (std::size_t g = 0; g < calibration.groups.size(); ++g) {
    const auto own = std::ranges::equal_range(
        rows, g, {}, [&](const HeldOutRow& row) { return calibration.GroupOf(row.outputs[0]); });
    ScoreGroup& group = calibration.groups[g];
    const auto count = static_cast<double>(own.size());
    double total = 0;
    group.typical_prediction = own[std::ssize(own) / 2].outputs[0];
    group.typical_scale = 0;
    for (const HeldOutRow& row : own) {
      total += row.weight;
      group.at_low += row.actual <= ends.low ? row.weight : 0;
      group.at_high += row.actual >= ends.high ? row.weight : 0;
      group.typical_scale += calibration.ScaleOf(row.outputs) / count;
    }
    // Half a row is added to each outcome, so that none is impossible.
    const auto probability = [&](double weight, double end) {
      return std::isfinite(end) ? (count * weight / total + 0.5) / (count + 1.5) : 0;
    };
    group.at_low = probability(group.at_low, ends.low);
    group.at_high = probability(group.at_high, ends.high);
    if (has_events) group.event_rate = EventRate(own, group.at_low / (1 - group.at_high));
    std::vector<WeightedValue> scores = Mapped(RowsNear(scored, calibration, g), score_of);
    FitKnots(scores, group);
  }
  return calibration;
}

// Returns the b and a of the map a q + b, which moves the points a margin inside the ends onto
// those ends. A net's quantiles come close to an end at which many rows lie, but never equal it.
std::array<double, 4> MapOntoEnds(const Support& ends, double margin) {
  if (!std::isfinite(ends.low)) return {std::isfinite(ends.high) ? margin : 0, 1};
  if (!std::isfinite(ends.high)) return {-margin, 1};
  margin = std::min(margin, (ends.high - ends.low) / 4);
  const double factor = (ends.high - ends.low) / (ends.high - ends.low - 2 * margin);
  return {ends.low - factor * (ends.low + margin), factor};
}

// A row's score is the normal quantile of the level at which its true value is predicted. A value
// at an end of the support is predicted at a whole range of levels, over which such rows are spread
// evenly, as in the randomised probability integral transform.
Calibration FitQuantileScores(std::span<const HeldOutRow> rows, const Support& support) {
  constexpr double kLargest = 1e6;
  constexpr double kMargin = 0.1;  // of the typical scale
  const std::span<const double> normal = NormalQuantilesOfLevels();
  ScoreGroup group{.typical_scale = kTiny};
  for (const HeldOutRow& row : rows) {
    group.typical_scale += (row.outputs.back() - row.outputs[1]) / (normal.back() - normal[0]) /
                           static_cast<double>(rows.size());
  }
  const auto map = MapOntoEnds(EndsWithMass(rows, support), kMargin * group.typical_scale);
  double fraction = 0.5;
  std::vector<WeightedValue> scores = Mapped(rows, [&](const HeldOutRow& row) {
    double score =
        Interpolate(row.outputs.subspan(1), normal, (row.actual - map[0]) / map[1]).value;
    fraction = std::fmod(fraction + std::numbers::phi, 1.0);
    if (row.actual <= support.low) {
      score = std::min(score, NormalQuantile(fraction * NormalCdf(score)));
    } else if (row.actual >= support.high) {
      score = std::max(score, -NormalQuantile(fraction * NormalCdf(-score)));
    }
    return WeightedValue{std::clamp(score, -kLargest, kLargest), row.weight};
  });
  FitKnots(scores, group);
  return {.rows = rows.size(), .weights = map, .groups = {group}};
}

// Finds the a and b that maximise the likelihood when each standard deviation s becomes a s + b, by
// a compass search. No deviation may fall below the least that was predicted, or the likelihood of
// a target with few values would have no maximum. And a stays above a half, so that deviations
// still widen outside the training range where the noise is the same for every row. The likelihood
// is not censored, since the net's was not.
Calibration FitDeviations(std::span<const HeldOutRow> all, DistributionFamily family) {
  const std::vector<HeldOutRow> rows = SampleOf(all);
  std::vector<double> deviations;
  for (const HeldOutRow& row : rows) {
    for (std::size_t k = row.outputs.size() == 2 ? 1 : 3; k < row.outputs.size(); k += 3) {
      deviations.push_back(row.outputs[k]);
    }
  }
  std::ranges::nth_element(deviations, deviations.begin() + std::ssize(deviations) / 2);
  const double median = deviations[deviations.size() / 2];
  const double least = std::ranges::min(deviations);

  const auto trial = std::make_shared<Calibration>(Calibration{all.size()});
  const DistributionModel model{family, {}, trial};
  const auto functions = FamilyFunctions::Of(model);
  using Point = std::array<double, 2>;  // log a, and b over the median deviation
  const auto likelihood_at = [&](const Point& point) {
    const double a = std::exp(point[0]);
    trial->weights = {std::max(1 - a, 0.0) * least + point[1] * median, a};
    double sum = 0;
    for (const auto& [outputs, actual, weight] : rows) {
      sum += weight * functions->LogLikelihood(outputs, actual);
    }
    return sum;
  };
  Point best{};
  double greatest = likelihood_at(best);
  double step = 0.25;
  for (int round = 0; round < 50 && step > 0.01; ++round) {
    const Point from = best;
    for (const auto& [along_a, along_b] :
         {Point{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {-1, 1}, {1, -1}}) {
      const Point point = {from[0] + step * along_a, from[1] + step * along_b};
      if (point[0] < -std::numbers::ln2 || point[1] < 0) continue;
      const double likelihood = likelihood_at(point);
      if (likelihood <= greatest) continue;
      best = point;
      greatest = likelihood;
    }
    if (best == from) step /= 2;
  }
  likelihood_at(best);
  return *trial;
}

// Returns the least gap between the values, if they are all multiples of it and many of them are
// tied. Otherwise returns 0.
double StepOf(std::vector<double> values) {
  const std::size_t count = values.size();
  SortUnique(values);
  if (values.size() < 2 || 2 * values.size() > count) return 0;
  double step = values[1] - values[0];
  for (std::size_t i = 2; i < values.size(); ++i) step = std::min(step, values[i] - values[i - 1]);
  const auto is_multiple = [&](double value) {
    return std::abs(value / step) < 1e9 &&
           std::abs(std::remainder(value / step, 1)) < kStepTolerance;
  };
  return std::ranges::all_of(values, is_multiple) ? step : 0;
}

// Pools the members' errors on rows with the group's typical prediction.
void PoolGroup(std::span<const JoinedDistributions> members, ScoreGroup& group) {
  constexpr int kSteps = 2000;
  group = {group.start, group.typical_prediction, 0};
  std::vector<WeightedValue> errors;
  bool has_rates = true;
  for (const auto& [model, share, bias] : members) {
    const ScoreGroup& own =
        model.calibration->groups[model.calibration->GroupOf(group.typical_prediction)];
    group.typical_scale += share * own.typical_scale;
    group.at_low += share * own.at_low;
    group.at_high += share * own.at_high;
    group.event_rate += share * own.event_rate;
    has_rates = has_rates && own.event_rate > 0;
    for (int step = 1; step < kSteps; ++step) {
      const double normal = NormalQuantile(static_cast<double>(step) / kSteps);
      const double score = Interpolate(own.normal_quantiles, own.scores, normal).value;
      errors.push_back({score * own.typical_scale + bias, share});
    }
  }
  if (!has_rates) group.event_rate = 0;
  for (WeightedValue& error : errors) error.value /= group.typical_scale;
  FitKnots(errors, group);
}

}  // namespace

Interpolated Interpolate(std::span<const double> xs, std::span<const double> ys, double x) {
  const std::size_t at = std::upper_bound(xs.begin() + 1, xs.end() - 1, x) - xs.begin() - 1;
  const double slope = (ys[at + 1] - ys[at]) / std::max(xs[at + 1] - xs[at], 1e-300);
  return {ys[at] + slope * (x - xs[at]), slope};
}

std::span<const double> NormalQuantilesOfLevels() {
  static const std::vector<double> kQuantiles = Mapped(kQuantileLevels, NormalQuantile);
  return kQuantiles;
}

double ScoreGroup::AtLow(double prediction) const {
  return event_rate > 0 ? (1 - at_high) * std::exp(-event_rate * prediction) : at_low;
}

double ScoreGroup::ScoreAt(double level, double prediction) const {
  const double low = AtLow(prediction);
  if (level <= low) return -kVastScore;
  if (level >= 1 - at_high) return kVastScore;
  const double among_others = (level - low) / (1 - low - at_high);
  return Interpolate(normal_quantiles, scores, NormalQuantile(among_others)).value;
}

std::array<double, 4> Calibration::ScaleTerms(std::span<const double> row) const {
  return {1, row.size() > 1 ? row[1] : 0, std::max(row[0] - least_prediction, 0.0),
          std::max(greatest_prediction - row[0], 0.0)};
}

double Calibration::ScaleOf(std::span<const double> row) const {
  return std::inner_product(weights.begin(), weights.end(), ScaleTerms(row).begin(),
                            row.size() > 1 ? row[2] : 0);
}

double Calibration::CentreOf(std::span<const double> row) const {
  return groups[0].event_rate > 0 ? std::max(row[0], least_prediction) : row[0];
}

std::size_t Calibration::GroupOf(double prediction) const {
  return std::ranges::count_if(std::span(groups).subspan(1),
                               [&](const ScoreGroup& group) { return group.start < prediction; });
}

bool Calibration::IsSoundFor(const DistributionModel& model) const {
  const auto ascends = [](const std::vector<double>& values) {
    return values.size() >= 2 && std::ranges::is_sorted(values);
  };
  const auto is_sound = [&](const ScoreGroup& group) {
    return ascends(group.normal_quantiles) && ascends(group.scores) &&
           group.scores.size() == group.normal_quantiles.size() && group.typical_scale > 0 &&
           group.at_low >= 0 && group.at_high >= 0 && group.at_low + group.at_high < 1 &&
           group.event_rate >= 0;
  };
  const bool has_scale = model.family == DistributionFamily::kQuantiles
                             ? weights[1] > 0
                             : std::ranges::min(weights) >= 0 && weights[0] + weights[1] > 0;
  return !IsForCounts(model.family) && groups.empty() == IsNormalMixture(model.family) &&
         has_scale && step >= 0 && std::ranges::all_of(groups, is_sound);
}

DistributionModel Calibrated(const Distributions& predicted, const GroundTruth& actual,
                             bool log_link) {
  DistributionModel model{predicted.batches[0].model.family, predicted.batches[0].model.support};
  std::vector<HeldOutRow> rows;
  for (std::size_t at = 0; const Distributions::Batch& batch : predicted.batches) {
    model.support = Spanning(model.support, batch.model.support);
    for (std::size_t row = 0; row < batch.rows(); ++row, ++at) {
      rows.push_back({batch[row], actual.values[at], actual.weights[at]});
    }
  }
  const auto [least, greatest] = std::ranges::minmax(actual.values);
  if (least < model.support.low) model.support.low = Support().low;
  if (greatest > model.support.high) model.support.high = Support().high;
  std::erase_if(rows, [](const HeldOutRow& row) { return !(row.weight > 0); });
  if (rows.size() < kFewestCalibrationRows || IsForCounts(model.family)) return model;
  Calibration calibration = IsNormalMixture(model.family) ? FitDeviations(rows, model.family)
                            : model.family == DistributionFamily::kQuantiles
                                ? FitQuantileScores(rows, model.support)
                                : FitConformalScores(rows, model.support, log_link);
  calibration.step = StepOf(Mapped(rows, &HeldOutRow::actual));
  model.calibration = std::make_shared<Calibration>(std::move(calibration));
  return model;
}

DistributionModel Pooled(std::span<const JoinedDistributions> members) {
  DistributionModel joint{members[0].model.family, members[0].model.support};
  bool alike = true;
  for (const JoinedDistributions& member : members) {
    alike = alike && member.model.calibration && member.model.family == members[0].model.family;
    joint.family = FamilyOfAverage(joint.family, member.model.family);
    joint.support = Spanning(joint.support, member.model.support);
  }
  if (!alike) return joint;

  const Calibration& first = *members[0].model.calibration;
  Calibration pooled{.weights = {}, .groups = first.groups, .step = first.step};
  double squared_bias = 0;
  for (const auto& [model, share, bias] : members) {
    const Calibration& own = *model.calibration;
    pooled.rows += own.rows;
    if (own.step != first.step) pooled.step = 0;
    for (std::size_t k = 0; k < own.weights.size(); ++k) {
      pooled.weights[k] += share * own.weights[k];
    }
    pooled.least_prediction += share * own.least_prediction;
    pooled.greatest_prediction += share * own.greatest_prediction;
    squared_bias += share * bias * bias;
  }
  // A mixture keeps each member's components, so it spans their biases already.
  if (joint.family == DistributionFamily::kNormal) pooled.weights[0] += std::sqrt(squared_bias);
  for (ScoreGroup& group : pooled.groups) {
    PoolGroup(members, group);
    if (!std::isfinite(joint.support.low)) group.at_low = group.event_rate = 0;
    if (!std::isfinite(joint.support.high)) group.at_high = 0;
  }
  joint.calibration = std::make_shared<Calibration>(std::move(pooled));
  return joint;
}

}  // namespace lamella
