#pragma once

// Operations on the predictions for a batch of rows: joining batches, averaging models, choosing
// class labels, and naming the output columns.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/program.h"
#include "lamella/pipeline/model.h"

namespace lamella {

// The predictions for a batch of rows, with one entry for each target.
using Predicted = std::vector<TargetPredictions>;

// Returns a target's class probabilities or, if the model has none, its class scores.
inline const std::vector<float>& ClassScoresIn(const TargetPredictions& target) {
  return target.probabilities.empty() ? target.scores : target.probabilities;
}

void AppendRows(Predicted& all, std::span<const TargetPredictions> more);

// Adds share * terms to `means`, which may start empty. Call ChooseLabels after the last term.
void AddWeighted(Predicted& means, std::span<const TargetPredictions> terms, double share);

// Sets each row's label to its highest-scoring class, or by the target's threshold or costs.
void ChooseLabels(std::span<const TargetInfo> targets, Predicted& predicted);

// Does the work of ChooseLabels in an exported model, for one target.
ops::Value LowerChooseLabel(const TargetInfo& target, ops::Value class_scores);

// Returns the name of an output column: `word`, followed by the target's name if there are several.
std::string OutputName(const ModelInfo& model, std::string_view word, std::size_t target);

}  // namespace lamella
