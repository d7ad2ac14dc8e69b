#pragma once

// These functions turn the user's FoldOptions into splits, for cross-validation and for a search.
// The Splitter in pipeline/train does the dividing. They choose its mode, check that the data is
// large enough, and describe the result in words.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "lamella/selection/folds.h"
#include "pipeline/train/dataset.h"
#include "pipeline/train/splitter.h"

namespace lamella {

// Throws UsageError if the options conflict. It needs no data.
void CheckFolds(const FoldOptions& folds, const TrainOptions& training);

// Whether each fold is to be predicted from earlier rows alone.
bool IsForward(const FoldOptions& folds);

// Reads a whole file as the plan needs it. The table also has the --order-by column and the columns
// in `keep`, with their original spelling, even if the plan ignores them.
Table ReadForFolds(const TrainPlan& plan, const std::filesystem::path& data,
                   const FoldOptions& folds, ThreadPool& pool,
                   std::span<const std::string> keep = {});

// The splitter that the options ask for. It keeps references into `data`.
Splitter SplitterFor(const Dataset& data, const FoldOptions& options, std::uint64_t seed);

struct DescribedFolds {
  Folds folds;
  std::string method;  // for the summary, such as "5 stratified folds"
};

// Throws Error if there are too few rows, groups or distinct times.
DescribedFolds MakeFolds(const Dataset& data, const FoldOptions& options, std::uint64_t seed);

}  // namespace lamella
