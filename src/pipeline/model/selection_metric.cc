#include "pipeline/model/selection_metric.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "learner/distributions/calibration.h"
#include "learner/metrics.h"

namespace lamella {
namespace {

using enum Metric;

constexpr std::array<std::pair<std::string_view, Metric>, 11> kMetrics = {{
    {"accuracy", kAccuracy},
    {"balanced-accuracy", kBalancedAccuracy},
    {"auc", kAuc},
    {"f1", kF1},
    {"log-loss", kLogLoss},
    {"cost", kCost},
    {"rmse", kRmse},
    {"mae", kMae},
    {"deviance", kDeviance},
    {"crps", kCrps},
    {"log-likelihood", kLogLikelihood},
}};

bool Suits(Metric metric, const TargetEncoder& target, bool probabilities) {
  const std::size_t classes = target.classes.size();
  if (metric == kCost) return !target.costs.empty();
  if (metric == kDeviance) return target.regression.power.has_value();
  if (metric == kF1) return classes == 2;
  return IsForClasses(metric) == (classes > 0) && (probabilities || metric != kLogLoss);
}

Metric DefaultMetric(const TargetEncoder& target, bool probabilities) {
  if (!target.Output().is_classification()) return target.regression.power ? kDeviance : kRmse;
  if (probabilities) return kLogLoss;
  return HasRareClass(target.baseline) ? kAuc : kAccuracy;
}

PredictedScores PredictedScoresOf(const TargetPredictions& predicted, std::size_t classes) {
  return {ClassScoresIn(predicted).data(), classes, classes,
          predicted.scores.empty(),        {},      predicted.labels};
}

double DeviationOf(std::span<const double> values, std::span<const double> weights) {
  std::vector<WeightedValue> weighted(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) weighted[i] = {values[i], weights[i]};
  return StandardScaler(weighted).scale;
}

}  // namespace

std::string_view Name(Metric metric) { return kMetrics.at(static_cast<std::size_t>(metric)).first; }

Option BindMetric(std::optional<Metric>& metric, std::string help) {
  std::vector<std::pair<std::string_view, std::optional<Metric>>> choices = {
      {"auto", std::nullopt}};
  choices.insert(choices.end(), kMetrics.begin(), kMetrics.end());
  return BindChoice("metric", metric, choices, std::move(help));
}

std::optional<Metric> MetricAskedFor(std::span<const TargetEncoder> targets) {
  for (const TargetEncoder& target : targets) {
    const DistributionFamily family = target.regression.family;
    if (!target.costs.empty()) return kCost;
    if (family == DistributionFamily::kQuantiles) return kCrps;
    if (IsNormalMixture(family) || family == DistributionFamily::kNegativeBinomial) {
      return kLogLikelihood;
    }
  }
  return std::nullopt;
}

std::vector<TargetEncoder> WithBaselines(std::vector<TargetEncoder> targets,
                                         std::span<const TargetValues> values, const Rows& rows) {
  for (std::size_t i = 0; TargetEncoder & target : targets) {
    target.Fit(values[i++], rows, false, false, true);
  }
  return targets;
}

SelectionMetric::SelectionMetric(std::span<const TargetEncoder> targets,
                                 std::span<const TargetValues> values, const Rows& rows,
                                 bool probabilities, std::optional<Metric> metric,
                                 std::span<const double> class_weights) {
  weights_ =
      Mapped(rows, [&](std::size_t row) { return WeightOf(rows, row, values[0], class_weights); });
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  for (double& weight : weights_) weight = total > 0 ? weight / total : 0;

  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::size_t classes = targets[i].classes.size();
    const Metric fallback = DefaultMetric(targets[i], probabilities);
    const bool suits = metric && Suits(*metric, targets[i], probabilities);
    Target target{i, suits ? *metric : fallback, classes, Gathered(values[i], rows)};
    if (target.metric == kRmse || target.metric == kMae || target.metric == kCrps) {
      target.deviation = DeviationOf(target.actual, weights_);
    }
    target.power = targets[i].regression.power;
    target.costs = targets[i].costs;
    targets_.push_back(std::move(target));
  }
  if (!metric || std::ranges::count(targets_, *metric, &Target::metric) > 0) return;
  Fail<UsageError>("--metric {} needs {}", Name(*metric),
                   *metric == kF1          ? "a target with two classes"
                   : *metric == kCost      ? "--costs"
                   : *metric == kDeviance  ? "a --loss or a --distribution with a log link"
                   : *metric == kLogLoss   ? "classes with probabilities; svm has --probability"
                   : IsForClasses(*metric) ? "a target with classes; see --task"
                                           : "a regression target; see --task");
}

SelectionMetric SelectionMetric::Only(std::size_t target) const {
  SelectionMetric one = *this;
  one.targets_ = {targets_[target]};
  return one;
}

double SelectionMetric::Loss(std::span<const TargetPredictions> predicted) const {
  if (!several()) return LossOf(targets_[0], predicted[targets_[0].index]) * targets_[0].deviation;
  double sum = 0;
  for (const Target& target : targets_) sum += LossOf(target, predicted[target.index]);
  return sum / static_cast<double>(targets_.size());
}

double SelectionMetric::ScoreOf(double loss) const {
  if (several() || !HigherIsBetter(metric())) return loss;
  return (metric() == kLogLikelihood ? 0 : 1) - loss;
}

std::string SelectionMetric::NameOfScore() const {
  return std::string(several() ? "mean loss" : Name(metric()));
}

std::vector<double> SelectionMetric::RowLosses(std::span<const TargetPredictions> predicted) const {
  std::vector<double> losses(weights_.size());
  for (const Target& target : targets_) {
    const TargetPredictions& own = predicted[target.index];
    const std::vector<double> aucs =
        target.metric == kAuc
            ? AucByRow(PredictedScoresOf(own, target.classes), {target.actual, weights_})
            : std::vector<double>();
    for (std::size_t row = 0; row < losses.size(); ++row) {
      losses[row] += weights_[row] * (aucs.empty() ? RowLoss(target, own, row) : 1 - aucs[row]);
    }
  }
  return losses;
}

double SelectionMetric::RowLoss(const Target& target, const TargetPredictions& predicted,
                                std::size_t row) {
  const double actual = target.actual[row];
  if (target.metric == kAccuracy) return predicted.labels[row] == actual ? 0 : 1;
  if (target.metric == kLogLoss) {
    const double own =
        actual < 0
            ? 0
            : predicted.probabilities[row * target.classes + static_cast<std::size_t>(actual)];
    return -std::log(std::max(own, kMinProbability));
  }
  if (target.metric == kCost) {
    return actual < 0 ? 0
                      : target.costs[static_cast<std::size_t>(actual) * target.classes +
                                     predicted.labels[row]];
  }
  if (target.metric == kDeviance) return Deviance(*target.power, actual, predicted.values[row]);
  const double error = (predicted.values[row] - actual) / target.deviation;
  return target.metric == kMae ? std::abs(error) : error * error;
}

// A model that held out no rows of its own is calibrated on these.
double SelectionMetric::DistributionLoss(const Target& target, Distributions predicted) const {
  if (!predicted.available()) {
    const DistributionModel model =
        Calibrated(predicted, {target.actual, weights_}, target.power.has_value());
    if (!model.available()) {
      Fail("--metric {} needs at least {} rows in each fold; use fewer --folds",
           Name(target.metric), kFewestCalibrationRows);
    }
    for (Distributions::Batch& batch : predicted.batches) batch.model = model;
  }
  const std::vector<double> by_row = target.metric == kCrps
                                         ? predicted.Crps(target.actual)
                                         : predicted.LogLikelihood(target.actual);
  const double mean = std::inner_product(by_row.begin(), by_row.end(), weights_.begin(), 0.0);
  return target.metric == kCrps ? mean / target.deviation : -mean;
}

double SelectionMetric::LossOf(const Target& target, const TargetPredictions& predicted) const {
  if (target.metric == kCrps || target.metric == kLogLikelihood) {
    return DistributionLoss(target, predicted.distributions);
  }
  if (IsMeanOverRows(target.metric)) {
    double mean = 0;
    for (std::size_t row = 0; row < weights_.size(); ++row) {
      mean += weights_[row] * RowLoss(target, predicted, row);
    }
    return target.metric == kRmse ? std::sqrt(mean) : mean;
  }
  const ClassScores scores =
      ScoreClasses(PredictedScoresOf(predicted, target.classes), {target.actual, weights_});
  if (target.metric == kF1) return scores.rarer ? 1 - scores.rarer->f1 : 1;
  return 1 - (target.metric == kAuc ? scores.auc.value_or(0.5) : scores.balanced_accuracy);
}

}  // namespace lamella
