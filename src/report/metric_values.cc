#include "report/metric_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "features/scaler.h"

namespace lamella::report {
namespace {

using enum MetricValue::Kind;

std::vector<MetricValue> Listed(const Compared<ClassScores>& scores, const TargetInfo& target) {
  const auto& [model, baseline] = scores;
  std::vector<MetricValue> metrics = {
      {"accuracy", "accuracy", kMean, model.accuracy, baseline.accuracy},
      {"balanced_accuracy", "balanced accuracy", kOverall, model.balanced_accuracy,
       baseline.balanced_accuracy},
      {"log_loss", "log-loss", kMean, model.log_loss, baseline.log_loss,
       model.log_loss.has_value()},
      {"auc", "AUC", kOverall, model.auc, baseline.auc, model.auc.has_value()}};
  if (model.expected_cost) {
    metrics.push_back(
        {"expected_cost", "expected cost", kMean, model.expected_cost, baseline.expected_cost});
  }
  if (!model.rarer || !baseline.rarer) return metrics;
  const RarerClass& own = *model.rarer;
  const RarerClass& base = *baseline.rarer;
  // In each of these cases, accuracy says little.
  const bool rare = own.share <= 0.3 || target.threshold || !target.costs.empty();
  metrics.insert(metrics.end(),
                 {{"precision", "precision for " + target.classes[own.index], kOverall,
                   own.precision, base.precision, rare},
                  {"recall", "recall", kOverall, own.recall, base.recall, rare},
                  {"f1", "F1", kOverall, own.f1, base.f1, rare},
                  {"average_precision", "average precision", kOverall, own.average_precision,
                   base.average_precision, rare && own.average_precision}});
  return metrics;
}

std::vector<MetricValue> Listed(const Compared<RegressionScores>& scores,
                                const TargetInfo& /*target*/) {
  const auto& [model, baseline] = scores;
  std::vector<MetricValue> metrics = {{"rmse", "RMSE", kInTargetUnits, model.rmse, baseline.rmse},
                                      {"mae", "MAE", kInTargetUnits, model.mae, baseline.mae},
                                      {"r2", "R²", kOverall, model.r2, baseline.r2}};
  if (model.deviance) {
    metrics.push_back({"deviance", "deviance", kMean, model.deviance, baseline.deviance});
  }
  if (!model.crps) return metrics;
  metrics.insert(metrics.end(), {{"crps", "CRPS", kInTargetUnits, model.crps},
                                 {"log_likelihood", "log-likelihood", kMean, model.log_likelihood},
                                 {"coverage", "90% coverage", kMean, model.coverage}});
  return metrics;
}

std::vector<MetricValue> Listed(const OutlierScores& scores, const TargetInfo& /*target*/) {
  return {{"outliers", "fraction of outliers", kMean, scores.outliers}};
}

}  // namespace

std::string MetricValue::Spelled(std::optional<double> number) const {
  if (!number) return "n/a";
  return kind == kInTargetUnits ? fmt::format("{:.6g}", *number)
                                : fmt::format("{:.4f}", std::abs(*number) < 5e-5 ? 0 : *number);
}

std::vector<MetricValue> MetricsOf(const Evaluation& evaluation,
                                   std::span<const TargetInfo> targets, std::size_t target,
                                   std::span<const Evaluation> folds) {
  const auto listed = [&](const auto& scores) { return Listed(scores, targets[target]); };
  std::vector<MetricValue> metrics = std::visit(listed, evaluation.targets[target]);
  std::vector<std::vector<WeightedValue>> values(metrics.size());
  for (const Evaluation& fold : folds) {
    const std::vector<MetricValue> own = std::visit(listed, fold.targets[target]);
    for (std::size_t i = 0; i < std::min(own.size(), metrics.size()); ++i) {
      // A fold of one row has only the metrics that are means. A fold may also have a different
      // minority class, whose metrics are then not comparable.
      const bool counts =
          fold.rows > 1 || own[i].kind == kMean || own[i].label == "MAE" || own[i].label == "CRPS";
      if (own[i].label != metrics[i].label) break;
      if (counts && own[i].value) values[i].push_back({*own[i].value, 1});
    }
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].size() < 2) continue;
    const auto count = static_cast<double>(values[i].size());
    const auto [least, most] = std::ranges::minmax(values[i], {}, &WeightedValue::value);
    const Scaler scaler = StandardScaler(values[i]);
    metrics[i].mean = scaler.centre;
    metrics[i].deviation =
        least.value < most.value ? scaler.scale * std::sqrt(count / (count - 1)) : 0;
  }
  return metrics;
}

}  // namespace lamella::report
