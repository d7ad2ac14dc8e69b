#include "pipeline/model/io/calibration_file.h"

#include <cmath>

#include "base/distributions.h"
#include "base/fail.h"
#include "learner/distributions/calibration.h"

namespace lamella {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScoreGroup, start, typical_prediction, typical_scale, at_low,
                                   at_high, normal_quantiles, scores, event_rate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, rows, weights, least_prediction,
                                   greatest_prediction, groups, step)

void PutCalibration(const TargetInfo& target, nlohmann::json& entry) {
  if (target.threshold) {
    entry["threshold"] = {{"class", target.threshold->of_class},
                          {"probability", target.threshold->probability}};
  }
  if (!target.costs.empty()) entry["costs"] = target.costs;
  const DistributionModel& model = target.distribution;
  if (std::isfinite(model.support.low)) entry["low"] = model.support.low;
  if (std::isfinite(model.support.high)) entry["high"] = model.support.high;
  if (model.calibration) entry["calibration"] = *model.calibration;
}

void GetCalibration(const nlohmann::json& entry, TargetInfo& target) {
  const std::size_t classes = target.classes.size();
  target.threshold.reset();
  if (entry.contains("threshold")) {
    target.threshold = {entry["threshold"].at("class"), entry["threshold"].at("probability")};
    if (classes != 2 || target.threshold->of_class > 1) {
      Fail("a threshold is not for one of two classes");
    }
  }
  target.costs = entry.value("costs", std::vector<double>());
  if (!target.costs.empty() && target.costs.size() != classes * classes) {
    Fail("a target's costs do not match its classes");
  }
  DistributionModel& model = target.distribution;
  model.support = {entry.value("low", Support().low), entry.value("high", Support().high)};
  model.calibration = entry.contains("calibration")
                          ? std::make_shared<Calibration>(entry["calibration"].get<Calibration>())
                          : nullptr;
  if (model.support.low > model.support.high ||
      (model.calibration && !model.calibration->IsSoundFor(model))) {
    Fail("a target's calibration is not sound");
  }
}

// Each quantile becomes a knot of one group with a scale of 1. The least and the greatest error,
// whose levels are 0 and 1, go half a step inside those.
nlohmann::json CalibrationOfErrorQuantiles(std::span<const double> errors) {
  if (errors.size() < 3) Fail("a target has too few error quantiles");
  const auto steps = static_cast<double>(errors.size() - 1);
  ScoreGroup group{.scores = {errors.begin(), errors.end()}};
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const double level = std::clamp(static_cast<double>(i), 0.5, steps - 0.5) / steps;
    group.normal_quantiles.push_back(NormalQuantile(level));
  }
  return Calibration{.rows = errors.size() - 2, .weights = {1}, .groups = {group}};
}

}  // namespace lamella
