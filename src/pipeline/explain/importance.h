#pragma once

// Permutation importance.

#include <span>
#include <vector>

#include "pipeline/model/model_impl.h"
#include "pipeline/model/selection_metric.h"

namespace lamella {

// Each attribute costs a prediction of all the rows, so only so many are measured, on fewer rows
// the more there are.
inline constexpr std::size_t kMostShuffled = 300;
std::size_t RowsToShuffle(std::size_t attributes);

// The rise in a judge's loss.
struct Harm {
  double mean;
  double error;
};

// For each attribute, of shuffling its cells among these rows, which the judge has too.
std::vector<Harm> HarmOfShuffling(const ModelImpl& model, const Table& table, const Rows& rows,
                                  std::span<const Attribute> attributes,
                                  const SelectionMetric& judge, std::size_t shuffles,
                                  ThreadPool& pool);

// For one target or for all, in rows that all have theirs. Nothing if there are too few with
// classes that the model knows. Throws UsageError if it has no target.
std::optional<Importance> ImportanceIn(const ModelImpl& model, const Table& table, Rows rows,
                                       std::optional<std::size_t> target, ThreadPool& pool);

}  // namespace lamella
