#pragma once

// Checks for data leakage, which makes a validation score better than the model will do on new
// rows. Each returns warnings, and none needs a fitted predictor. A third check of this kind is in
// dependent_rows.h.

#include "lamella/base/diagnostic.h"
#include "pipeline/model/preprocessor.h"
#include "pipeline/train/splitter.h"

namespace lamella {

// Warns of each column that determines a target by itself in `examples`, which `encoders` made.
// Such a column is often one that is known only after the outcome.
Diagnostics CheckTargetLeakage(const Preprocessor& encoders, const Examples& examples,
                               ThreadPool& pool);

// Warns if many validation rows have the same inputs as a training row. It is silent if the columns
// have so few values that chance alone would repeat rows as often.
Diagnostics CheckDuplicates(const Preprocessor& encoders, const Inputs& training,
                            const Inputs& validation, ThreadPool& pool);

// The same for rows that have a duplicate in another fold. `inputs` are the encoded `folds.rows`.
Diagnostics CheckDuplicates(const Preprocessor& encoders, const Inputs& inputs, const Folds& folds,
                            ThreadPool& pool);

}  // namespace lamella
