#pragma once

// KnownAnswers is the data of the known-answer test that a C export carries: a few synthetic rows,
// and what the library predicts for them.

#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/export/lowering.h"
#include "lamella/features/export_input.h"
#include "pipeline/model/predictions.h"

namespace lamella {

// The rows include missing values and unknown categories. For a stateful model, they are the steps
// of one sequence.
struct KnownAnswers {
  static constexpr std::size_t kRows = SelfTestCells::kRows;

  std::vector<ExportInput> inputs;
  Predicted predicted;
};

KnownAnswers KnownAnswersOf(const Model& model, const ThreadPool& pool);

}  // namespace lamella
