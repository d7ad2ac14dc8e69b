#pragma once

// Checks for data leakage, which makes a validation score better than the model will do on new
// rows. Each returns warnings, and none needs a fitted predictor. A third check of this kind is in
// dependent_rows.h.

#include <cstdint>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "pipeline/model/preprocessor.h"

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

}  // namespace lamella
