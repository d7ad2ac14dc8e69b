#pragma once

// These functions calibrate a model from its predictions for held-out rows. They find the best
// decision threshold for two classes, and the quantiles of the residuals from which the intervals
// of forecasts come.

#include <span>
#include <vector>

#include "lamella/features/threshold.h"
#include "learner/metrics.h"

namespace lamella {

// Returns the threshold on the rarer class's probability that maximises the score that `aim` names.
// Requires probabilities of exactly two classes.
Threshold BestThreshold(const PredictedScores& predicted, const GroundTruth& actual, Aim aim);

// Returns the weighted quantiles of actual - predicted at 0, 0.5, 1, ..., 100 per cent, or nothing
// if there are too few rows.
std::vector<double> ErrorQuantiles(std::span<const double> predicted, const GroundTruth& actual);

// Interpolates evenly spaced quantiles, such as those of ErrorQuantiles, at a level in [0, 1].
double QuantileOf(std::span<const double> quantiles, double level);

}  // namespace lamella
