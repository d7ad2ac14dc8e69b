#pragma once

// Checks for data leakage, which makes a validation score better than the model will do on new
// rows. Each returns warnings, and none needs a fitted predictor.

#include <cstdint>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "pipeline/model/preprocessor.h"
#include "pipeline/train/dataset.h"

namespace lamella {

// Warns of each column that determines a target by itself in `examples`, which `encoders` made.
// Such a column is often one that is known only after the outcome.
Diagnostics CheckTargetLeakage(const Preprocessor& encoders, const Examples& examples,
                               ThreadPool& pool);

// Warns if many held-out rows have the same inputs as a training row. It is silent if the columns
// have so few values that chance alone would repeat rows as often. The held-out rows are either
// `validation` or, if that is null, each fold of `inputs` in turn, numbered as in Folds::numbers.
Diagnostics CheckDuplicates(const Preprocessor& encoders, const Inputs& inputs,
                            const Inputs* validation, std::vector<std::uint32_t> folds,
                            ThreadPool& pool);

// Warns if `rows`, on which the encoders were fitted, look like a time series or like groups of
// similar rows. It looks at a few thousand of them, and at none if the split is already by groups
// or by sequences.
Diagnostics CheckDependentRows(const Preprocessor& encoders, const Dataset& data, const Rows& rows,
                               ThreadPool& pool);

}  // namespace lamella
