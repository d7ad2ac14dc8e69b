#pragma once

#include <string>
#include <string_view>

#include "pipeline/model/model_parts.h"

namespace lamella {

// A model's series rule and linear path, as JSON and tensors.
std::string PutSeries(const ModelParts& model, Tensors& tensors);

// It comes after the schema. Throws Error unless they fit that.
void GetSeries(std::string_view text, const Tensors& tensors, ModelParts& model);

// The same for sequences with labels.
std::string PutSequences(const SequenceEncoder& rule);
std::shared_ptr<const SequenceEncoder> GetSequences(std::string_view text);

}  // namespace lamella
