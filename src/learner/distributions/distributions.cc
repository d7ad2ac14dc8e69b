// The methods of Distributions, which hand each batch to the functions of its family.

#include "lamella/learner/distributions.h"

#include <cmath>

#include "base/fail.h"
#include "learner/distributions/calibration.h"
#include "learner/distributions/family.h"

namespace lamella {
namespace {

using Row = FamilyFunctions::Row;

void RequireFraction(double value, const char* what) {
  if (value > 0 && value < 1) return;
  Fail<UsageError>("{} must be between 0 and 1, not {}", what, value);
}

// A new error is as likely to fall in each of the n + 1 gaps around n held-out errors, so they say
// nothing of a tail that is smaller than 1 / (n + 1).
void RequireEnoughRows(const DistributionModel& model, double level) {
  RequireFraction(level, "the level of a quantile");
  if (!model.calibration || model.calibration->groups.empty()) return;
  const double needed = std::ceil(1 / std::min(level, 1 - level) - 1 - 1e-6);
  if (needed <= static_cast<double>(model.calibration->rows)) return;
  Fail(
      "the quantile at {:.10g} needs {} held-out rows like the one predicted, and the model was "
      "calibrated on {}; ask for one nearer the middle, or train on more rows",
      level, needed, model.calibration->rows);
}

// A skewed error can put the mean outside the central quantiles. An interval that is built around
// a point prediction is then stretched to hold it.
bool IntervalHoldsPrediction(DistributionFamily family) {
  return family == DistributionFamily::kPoint || family == DistributionFamily::kLocationScale;
}

double StepOf(const DistributionModel& model) {
  return model.calibration ? model.calibration->step : 0;
}

// Calls prepare(functions, model) for each batch, and what that returns with each row and its
// index.
template <class Prepare>
std::vector<double> ByRow(const Distributions& all, const Prepare& prepare) {
  std::vector<double> results;
  for (const Distributions::Batch& batch : all.batches) {
    const auto functions = FamilyFunctions::Of(batch.model);
    const auto of_row = prepare(*functions, batch.model);
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      results.push_back(of_row(batch[row], results.size()));
    }
  }
  return results;
}

void RequireValueForEachRow(const Distributions& all, std::span<const double> actual) {
  std::size_t rows = 0;
  for (const Distributions::Batch& batch : all.batches) rows += batch.rows();
  if (rows == actual.size()) return;
  Fail<UsageError>("there are {} true values for {} rows", actual.size(), rows);
}

}  // namespace

std::unique_ptr<const FamilyFunctions> FamilyFunctions::Of(const DistributionModel& model) {
  if (!model.available()) {
    Fail(
        "the model has no intervals or quantiles, since fewer than {} rows were held out to "
        "calibrate them; train it with a --validation that holds out more",
        kFewestCalibrationRows);
  }
  if (IsForCounts(model.family)) return MakeCounts(model);
  return IsNormalMixture(model.family) ? MakeNormalMixture(model) : MakeConformal(model);
}

bool Distributions::available() const {
  return !batches.empty() &&
         std::ranges::all_of(batches, &DistributionModel::available, &Batch::model);
}

std::vector<double> Distributions::Quantile(double level) const {
  for (const Batch& batch : batches) RequireEnoughRows(batch.model, level);
  return ByRow(*this, [&](const FamilyFunctions& family, const DistributionModel&) {
    return [quantile = family.Quantile(level)](Row row, std::size_t) { return quantile(row); };
  });
}

Intervals Distributions::Interval(double coverage) const {
  RequireFraction(coverage, "the coverage of an interval");
  Intervals intervals{Quantile((1 - coverage) / 2), Quantile((1 + coverage) / 2)};
  for (std::size_t at = 0; const Batch& batch : batches) {
    for (std::size_t row = 0; row < batch.rows(); ++row, ++at) {
      if (!IntervalHoldsPrediction(batch.model.family)) continue;
      const double prediction = batch.model.support.Clamp(batch[row][0]);
      intervals.lower[at] = std::min(intervals.lower[at], prediction);
      intervals.upper[at] = std::max(intervals.upper[at], prediction);
    }
  }
  return intervals;
}

// With a step, each multiple of it gets the probability of the values that round to it. That is the
// continuity correction, here and in LogLikelihood.
std::vector<double> Distributions::Exceedance(double value) const {
  RefuseIf(!std::isfinite(value), "the value to exceed must be a finite number");
  return ByRow(*this, [&](const FamilyFunctions& family, const DistributionModel& model) {
    const double step = StepOf(model);
    const double edge = step > 0 ? (std::floor(value / step + kStepTolerance) + 0.5) * step : value;
    return [&, edge](Row row, std::size_t) { return family.Exceedance(row, edge); };
  });
}

std::vector<double> Distributions::Crps(std::span<const double> actual) const {
  RequireValueForEachRow(*this, actual);
  return ByRow(*this, [&](const FamilyFunctions& family, const DistributionModel&) {
    return [&, crps = family.Crps()](Row row, std::size_t at) { return crps(row, actual[at]); };
  });
}

std::vector<double> Distributions::LogLikelihood(std::span<const double> actual) const {
  RequireValueForEachRow(*this, actual);
  return ByRow(*this, [&](const FamilyFunctions& family, const DistributionModel& model) {
    return [&, step = StepOf(model)](Row row, std::size_t at) {
      if (step == 0) return family.LogLikelihood(row, actual[at]);
      const double mass = family.Exceedance(row, actual[at] - step / 2) -
                          family.Exceedance(row, actual[at] + step / 2);
      return std::log(std::max(mass, std::exp(kLogOfImpossible)) / step);
    };
  });
}

ops::Value LowerClamp(const Support& support, ops::Value value) {
  if (std::isfinite(support.low)) value = Max(value, support.low);
  return std::isfinite(support.high) ? Min(value, support.high) : value;
}

ops::Value LowerQuantile(const DistributionModel& model, ops::Value row, double level) {
  RequireEnoughRows(model, level);
  return FamilyFunctions::Of(model)->LowerQuantile(row, level);
}

std::pair<ops::Value, ops::Value> LowerInterval(const DistributionModel& model, ops::Value row,
                                                double coverage) {
  RequireFraction(coverage, "the coverage of an interval");
  const ops::Value lower = LowerQuantile(model, row, (1 - coverage) / 2);
  const ops::Value upper = LowerQuantile(model, row, (1 + coverage) / 2);
  if (!IntervalHoldsPrediction(model.family)) return {lower, upper};
  const ops::Value prediction = LowerClamp(model.support, row[0]);
  return {Min(lower, prediction), Max(upper, prediction)};
}

}  // namespace lamella
