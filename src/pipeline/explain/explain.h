#pragma once

#include <vector>

#include "pipeline/model/model_parts.h"
#include "pipeline/model/predictions.h"

namespace lamella {

// As in Explanations, for all the rows of a table and the model's predictions for them.
std::vector<std::vector<Reason>> ReasonsFor(const ModelParts& model, const Table& table,
                                            const Predicted& predicted, std::size_t count,
                                            ThreadPool& pool);

}  // namespace lamella
