#pragma once

// A model's columns and targets, as the JSON and tensors of its file.

#include <functional>
#include <string>
#include <string_view>

#include "base/tensors.h"
#include "pipeline/model/model_parts.h"

namespace lamella {

std::string PutSchema(const ModelParts& model, Tensors& tensors);

// Throws Error, or nlohmann's exception, unless it is sound.
void GetSchema(std::string_view text, const Tensors& tensors, ModelParts& model);

// The same for what a joined model has beside its members, which `member` gives by their number.
std::string PutMixture(const ModelParts& model, Tensors& tensors);
Model GetMixture(std::string_view text, const Tensors& tensors,
                 const std::function<Model(std::size_t)>& member);

}  // namespace lamella
