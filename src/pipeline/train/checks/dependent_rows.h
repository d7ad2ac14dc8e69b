#pragma once

// A random split gives an honest score only if the rows are independent. The steps of a time series
// and the visits of one patient are not, because each held-out row has a near copy in training.
// This check looks for such dependence.

#include "pipeline/model/preprocessor.h"
#include "pipeline/train/dataset.h"

namespace lamella {

// Warns if `rows`, on which the encoders were fitted, look like a time series or like groups of
// similar rows. It looks at a few thousand of them, and at none if the split is already by groups
// or by sequences.
Diagnostics CheckDependentRows(const Preprocessor& encoders, const Dataset& data, const Rows& rows,
                               ThreadPool& pool);

}  // namespace lamella
