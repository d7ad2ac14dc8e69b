#pragma once

#include <vector>

#include "pipeline/model/model_impl.h"
#include "pipeline/model/predictions.h"

namespace lamella {

// As in Explanations, for all the rows of a table and the model's predictions for them.
std::vector<std::vector<Reason>> ReasonsFor(const ModelImpl& model, const Table& table,
                                            const Predicted& predicted, std::size_t count,
                                            ThreadPool& pool);

}  // namespace lamella
