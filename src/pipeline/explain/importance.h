#pragma once

// Permutation importance: how much a model's loss rises when the values of one attribute are
// shuffled among the rows. An attribute is a column, or one index of a dense or sparse column.

#include <span>
#include <vector>

#include "pipeline/model/model_impl.h"
#include "pipeline/model/selection_metric.h"

namespace lamella {

// Each attribute costs a prediction of all the rows. So at most kMostShuffled are measured, and
// RowsToShuffle gives fewer rows the more attributes there are.
inline constexpr std::size_t kMostShuffled = 300;
std::size_t RowsToShuffle(std::size_t attributes);

// The rise in the loss when one attribute is shuffled, and the standard error of that rise.
struct PermutationLoss {
  double mean;
  double error;
};

// Shuffles each attribute `shuffles` times among `rows`. `metric` must have been made for the same
// rows.
std::vector<PermutationLoss> PermutationLosses(const ModelImpl& model, const Table& table,
                                               const Rows& rows,
                                               std::span<const Attribute> attributes,
                                               const SelectionMetric& metric, std::size_t shuffles,
                                               ThreadPool& pool);

// Measures the importance for one target, or for all. Every row must have its targets. Returns
// nothing if too few rows have classes that the model knows. Throws UsageError for a one-class
// model.
std::optional<Importance> PermutationImportance(const ModelImpl& model, const Table& table,
                                                Rows rows, std::optional<std::size_t> target,
                                                ThreadPool& pool);

}  // namespace lamella
