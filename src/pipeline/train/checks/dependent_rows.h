#pragma once

// A random split gives an honest score only if the rows are independent. The steps of a time series
// and the visits of one patient are not, because each held-out row has a near copy in training.

#include <string>
#include <vector>

#include "pipeline/train/job.h"

namespace lamella {

// Warns if these rows, which the model was fitted to, look like a time series or like groups of
// similar rows. It looks at a few thousand of them, and at none if the split is already by groups
// or by sequences.
std::vector<std::string> DependentRows(const Preprocessor& model, const Labelled& data,
                                       const Rows& rows, ThreadPool& pool);

}  // namespace lamella
