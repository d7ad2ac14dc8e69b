#pragma once

// Explains single predictions, for `predict --explain`. A column's effect on a row is how much the
// prediction changes when that cell is replaced by typical values from training.

#include <vector>

#include "pipeline/model/model_impl.h"
#include "pipeline/model/predictions.h"

namespace lamella {

// Returns, for each target, rows x `count` reasons, with the strongest of each row first.
// `predicted` must be the model's predictions for all the rows of `table`, which comes from
// ModelImpl::Prepare.
std::vector<std::vector<Reason>> ReasonsFor(const ModelImpl& model, const Table& table,
                                            const Predicted& predicted, std::size_t count,
                                            ThreadPool& pool);

}  // namespace lamella
