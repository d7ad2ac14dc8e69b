#pragma once

// Calibration adjusts predicted distributions by the errors on held-out rows.
//
// For kPoint, kLocationScale and kQuantiles it is split conformal prediction. Each row gets a
// conformity score, such as its error over a fitted scale, and the quantiles of the held-out scores
// become those of a new row. Rows are grouped by their prediction, so that each group is covered
// (Mondrian conformal prediction). A normal or a mixture has its standard deviations refitted by
// maximum likelihood. Counts are left as they are.

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "lamella/learner/distributions.h"
#include "learner/metrics.h"

namespace lamella {

inline constexpr std::size_t kFewestCalibrationRows = 20;

// The score of a quantile that is the upper end of the support. Its negative is the lower end's.
inline constexpr double kVastScore = 1e30;

// How far rounding errors may move a value from a multiple of Calibration::step, in steps.
inline constexpr double kStepTolerance = 1e-4;

// The held-out scores of the rows whose predictions lie in one range.
struct ScoreGroup {
  double start = 0;  // it holds the predictions above this, unless it is the first
  double typical_prediction = 0;
  double typical_scale = 1;
  // The probabilities of the two ends of the support, such as that of a claim of exactly zero.
  double at_low = 0;
  double at_high = 0;
  // The other rows' quantile function: the score is piecewise linear in the standard normal
  // quantile of the level, and goes straight on beyond the last knots. Both lists ascend strictly.
  std::vector<double> normal_quantiles;
  std::vector<double> scores;
  // If it is positive, the probability of zero falls with the predicted mean m, as that of a
  // compound Poisson distribution does: it is (1 - at_high) exp(-event_rate m), and not at_low.
  double event_rate = 0;

  [[nodiscard]] double AtLow(double prediction) const;
  // Returns the score at a level. It is vast where the quantile is an end of the support.
  [[nodiscard]] double ScoreAt(double level, double prediction) const;
};

struct Calibration {
  std::size_t rows = 0;  // held out, for each group
  // A row's scale is the sum of these weights times ScaleTerms(). A normal or a mixture has only
  // the first two terms, for the standard deviation of each component. For kQuantiles, each
  // quantile q becomes weights[0] + weights[1] q.
  std::array<double, 4> weights{0, 1};
  double least_prediction = 0;
  double greatest_prediction = 0;
  std::vector<ScoreGroup> groups;  // none for a normal or a mixture
  // If it is positive, the true values are multiples of it, such as whole numbers or half stars.
  double step = 0;

  // Returns 1, the learner's own scale, and how far the prediction lies above the least and below
  // the greatest. Requires kPoint or kLocationScale.
  [[nodiscard]] std::array<double, 4> ScaleTerms(std::span<const double> row) const;
  [[nodiscard]] double ScaleOf(std::span<const double> row) const;
  // Returns the value from which a row's error is measured, which is its prediction. With event
  // rates it is at least least_prediction, since a smaller mean makes events rarer but no smaller.
  [[nodiscard]] double CentreOf(std::span<const double> row) const;
  [[nodiscard]] std::size_t GroupOf(double prediction) const;

  // Whether a loaded calibration can be used with this family and support.
  [[nodiscard]] bool IsSoundFor(const DistributionModel& model) const;
};

// Returns the model of the predictions, calibrated on them. The support loses any end that a true
// value lies beyond. With too few rows there is no calibration. `log_link` says that the
// predictions are positive means, so that the target vanishes as they do.
DistributionModel Calibrated(const Distributions& predicted, const GroundTruth& actual,
                             bool log_link);

// A model whose predictions are averaged with those of others. On rows like its own, the average
// may be off by `bias`.
struct JoinedDistributions {
  const DistributionModel& model;
  double share;
  double bias;
};

// Returns the model of the average, for which no rows are at hand. It pools the members' errors,
// and has no calibration unless they all have one and are of one family.
DistributionModel Pooled(std::span<const JoinedDistributions> members);

// A piecewise linear function's value and slope at a point.
struct Interpolated {
  double value;
  double slope;
};

// Interpolates between two or more knots, whose `xs` do not descend, and extrapolates beyond them.
Interpolated Interpolate(std::span<const double> xs, std::span<const double> ys, double x);

// Returns the standard normal quantile of each of kQuantileLevels.
std::span<const double> NormalQuantilesOfLevels();

}  // namespace lamella
