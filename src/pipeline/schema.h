#pragma once

// A model's columns and targets, as the JSON and tensors of its file.

#include <string>
#include <string_view>

#include "base/tensors.h"
#include "pipeline/model_parts.h"

namespace lamella {

std::string PutSchema(const ModelParts& model, Tensors& tensors);

// Throws Error, or nlohmann's exception, unless it is sound.
void GetSchema(std::string_view text, const Tensors& tensors, ModelParts& model);

}  // namespace lamella
