#pragma once

// What rows that a model has not learned from say about how to use its outputs.

#include <span>
#include <vector>

#include "lamella/learner/threshold.h"
#include "learner/metrics.h"

namespace lamella {

// Requires the probabilities of two classes.
Threshold BestThreshold(const PredictedScores& predicted, const GroundTruth& actual, Aim aim);

// Of actual - predicted, at 0, 0.5, 1, ..., 100 per cent. There are none for too few rows.
std::vector<double> ErrorQuantiles(std::span<const double> predicted, const GroundTruth& actual);

// Between two of those.
double QuantileOf(std::span<const double> quantiles, double level);

}  // namespace lamella
