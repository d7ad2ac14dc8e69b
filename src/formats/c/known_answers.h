#pragma once

#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/export/self_test_cells.h"
#include "lamella/features/export_input.h"
#include "pipeline/model/predictions.h"

namespace lamella {

// A few made-up rows, with gaps and new levels among them, and what the library predicts for them.
// For a model with a state they are the steps of one sequence.
struct KnownAnswers {
  static constexpr std::size_t kRows = SelfTestCells::kRows;

  std::vector<ExportInput> feeds;
  Predicted predicted;
};

KnownAnswers KnownAnswersOf(const Model& model, const ThreadPool& pool);

}  // namespace lamella
