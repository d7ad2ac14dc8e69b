#pragma once

// Arithmetic on the predictions for some rows, target by target.

#include <span>
#include <vector>

#include "lamella/pipeline/model.h"

namespace lamella {

using Predicted = std::vector<TargetPredictions>;

// A target's probabilities, or else its scores.
inline const std::vector<float>& RatingsOf(const TargetPredictions& target) {
  return target.probabilities.empty() ? target.scores : target.probabilities;
}

void AppendRows(Predicted& all, std::span<const TargetPredictions> more);

// Adds share * terms to the sums, which start empty. It leaves the labels to ChooseLabels.
void AddShare(Predicted& sums, std::span<const TargetPredictions> terms, double share);

void ChooseLabels(std::span<const TargetInfo> targets, Predicted& predicted);

}  // namespace lamella
