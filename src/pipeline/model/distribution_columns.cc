#include "pipeline/model/distribution_columns.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/bind.h"
#include "base/fail.h"
#include "learner/distributions/family.h"

namespace lamella {

void DistributionColumns::Check(const ModelInfo& model) const {
  if (empty()) return;
  RefuseIf(std::set(quantiles.begin(), quantiles.end()).size() < quantiles.size() ||
               std::set(exceed.begin(), exceed.end()).size() < exceed.size(),
           "--quantiles and --exceed take each value once");
  bool has_regression = false;
  for (const TargetInfo& target : model.targets) {
    if (!target.classes.empty()) continue;
    has_regression = true;
    std::ignore = Values({{{target.distribution}}});  // with no rows, only its checks run
  }
  if (has_regression) return;
  Fail<UsageError>("{} is for regression, and this model predicts classes",
                   interval             ? MakeMessage("--interval")
                   : !quantiles.empty() ? MakeMessage("--quantiles")
                                        : MakeMessage("--exceed"));
}

std::vector<std::string> DistributionColumns::Names(const ModelInfo& model,
                                                    std::size_t target) const {
  if (!model.targets[target].classes.empty()) return {};
  std::vector<std::string> names;
  if (interval) names = {"lower", "upper"};
  for (const double level : quantiles) names.push_back(fmt::format("q_{}", level));
  for (const double value : exceed) names.push_back(fmt::format("p_above_{}", value));
  for (std::string& name : names) name = OutputName(model, name, target);
  return names;
}

std::vector<std::vector<double>> DistributionColumns::Values(
    const Distributions& distributions) const {
  if (distributions.batches.empty()) return {};
  std::vector<std::vector<double>> columns;
  if (interval) {
    auto [lower, upper] = distributions.Interval(*interval);
    columns.push_back(std::move(lower));
    columns.push_back(std::move(upper));
  }
  for (const double level : quantiles) columns.push_back(distributions.Quantile(level));
  for (const double value : exceed) columns.push_back(distributions.Exceedance(value));
  return columns;
}

std::vector<ops::Value> DistributionColumns::Lower(const DistributionModel& model,
                                                   ops::Value row) const {
  std::vector<ops::Value> values;
  if (interval) {
    const auto [lower, upper] = LowerInterval(model, row, *interval);
    values = {lower, upper};
  }
  for (const double level : quantiles) values.push_back(LowerQuantile(model, row, level));
  return values;
}

Option BindInterval(std::optional<double>& interval) {
  return BindNumber("interval", interval, {.high = 1, .excludes_low = true},
                    "Add a prediction interval, for regression. The columns lower and upper should "
                    "cover this share of the actual values, such as 0.9. Auto is none.");
}

Option BindQuantiles(std::vector<double>& levels) {
  return BindNumbers("quantiles", "P,...", levels, {.high = 1, .excludes_low = true},
                     "Add the quantiles at these levels, for regression. The level 0.05 gives the "
                     "column q_0.05.");
}

}  // namespace lamella
