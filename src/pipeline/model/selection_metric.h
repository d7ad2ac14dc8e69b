#pragma once

// A SelectionMetric reduces the predictions for a fixed set of rows to one loss, where lower is
// better. Restarts, feature selection, cross-validation and tuning rank models by it, and
// permutation importance measures its rise.

#include <optional>
#include <span>
#include <vector>

#include "lamella/base/options.h"
#include "lamella/learner/metric.h"
#include "pipeline/model/predictions.h"
#include "pipeline/model/usable_rows.h"

namespace lamella {

class SelectionMetric {
 public:
  // Copies the true values of `rows`. Each target that `metric` does not suit gets a default: RMSE
  // for regression, or the deviance under a log link, and log-loss for classes. Without
  // `probabilities` the default for classes is accuracy, or the AUC if a class is rare.
  // `class_weights` belong to the first target. Throws UsageError if `metric` suits no target.
  SelectionMetric(std::span<const TargetEncoder> targets, std::span<const TargetValues> values,
                  const Rows& rows, bool probabilities, std::optional<Metric> metric = {},
                  std::span<const double> class_weights = {});

  // Returns the metric of one target alone. It still takes the predictions of all the targets.
  [[nodiscard]] SelectionMetric Only(std::size_t target) const;

  [[nodiscard]] Metric metric() const { return targets_[0].metric; }
  [[nodiscard]] bool several() const { return targets_.size() > 1; }  // targets

  // Returns the metric, or where higher is better 1 minus it, or minus the log-likelihood. With
  // several targets it is their mean, with each regression target in units of its standard
  // deviation.
  [[nodiscard]] double Loss(std::span<const TargetPredictions> predicted) const;

  // These convert a loss back to the metric that a user knows, and name that metric.
  [[nodiscard]] double ScoreOf(double loss) const;
  [[nodiscard]] std::string NameOfScore() const;

  // Returns each row's weighted term of the loss, with regression errors squared. It requires the
  // default metrics.
  [[nodiscard]] std::vector<double> RowLosses(std::span<const TargetPredictions> predicted) const;

 private:
  struct Target {
    std::size_t index;
    Metric metric;
    std::size_t classes;
    std::vector<double> actual;  // by row: the true value, or the index of the true class
    double deviation = 1;
    std::optional<double> power;  // of the deviance
    std::vector<double> costs;
  };

  [[nodiscard]] double LossOf(const Target& target, const TargetPredictions& predicted) const;
  [[nodiscard]] double DistributionLoss(const Target& target, Distributions predicted) const;
  static double RowLoss(const Target& target, const TargetPredictions& predicted, std::size_t row);

  std::vector<Target> targets_;
  std::vector<double> weights_;  // by row; they add up to 1
};

// Returns the metric that --costs or --distribution implies, if any.
std::optional<Metric> MetricAskedFor(std::span<const TargetEncoder> targets);

// Returns copies of the targets with baselines, the class frequencies or the mean, taken from
// `rows`.
std::vector<TargetEncoder> WithBaselines(std::vector<TargetEncoder> targets,
                                         std::span<const TargetValues> values, const Rows& rows);

// Declares the option --metric.
Option BindMetric(std::optional<Metric>& metric, std::string help);

}  // namespace lamella
