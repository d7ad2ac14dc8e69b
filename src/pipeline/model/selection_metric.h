#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lamella/base/options.h"
#include "lamella/learner/metric.h"
#include "pipeline/model/predictions.h"
#include "pipeline/model/usable_rows.h"

namespace lamella {

// Puts one number on the predictions for some rows, so that models can be ranked. Lower is better.
class SelectionMetric {
 public:
  // Throws UsageError if the metric suits none of the targets. Any other target has the usual one:
  // RMSE or log-loss. Without `probabilities` it is accuracy, or the AUC if the target's baseline
  // shows a rare class. `class_weights` are the first target's.
  SelectionMetric(std::span<const TargetEncoder> targets, std::span<const TargetValues> values,
                  const Rows& rows, bool probabilities, std::optional<Metric> metric = {},
                  std::span<const double> class_weights = {});

  // Of one target alone. It still takes the predictions for all.
  [[nodiscard]] SelectionMetric Only(std::size_t target) const;

  [[nodiscard]] Metric metric() const { return targets_[0].metric; }
  [[nodiscard]] bool several() const { return targets_.size() > 1; }

  // The metric, or 1 less it where higher is better. Of several targets it is the mean, with each
  // quantity in units of its deviation.
  [[nodiscard]] double Loss(std::span<const TargetPredictions> predicted) const;

  // A loss as people know it, and its name.
  [[nodiscard]] double ScoreOf(double loss) const;
  [[nodiscard]] std::string NameOfScore() const;

  // Each row's part in the loss, with errors squared. They add up to its mean. Requires the usual
  // metrics.
  [[nodiscard]] std::vector<double> RowLosses(std::span<const TargetPredictions> predicted) const;

 private:
  struct Target {
    std::size_t index;
    Metric metric;
    std::size_t classes;
    std::vector<double> actual;
    double deviation = 1;
  };

  [[nodiscard]] double LossOf(const Target& target, const TargetPredictions& predicted) const;
  static double RowLoss(const Target& target, const TargetPredictions& predicted, std::size_t row);

  std::vector<Target> targets_;
  std::vector<double> weights_;  // which add up to 1
};

// Copies of the targets whose baselines, the class shares or the mean, are those of these rows.
std::vector<TargetEncoder> WithBaselines(std::vector<TargetEncoder> targets,
                                         std::span<const TargetValues> values, const Rows& rows);

Option BindMetric(std::optional<Metric>& metric, std::string help);

}  // namespace lamella
