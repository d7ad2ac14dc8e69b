#pragma once

// Saves and loads a model's fitted preprocessing: the training file's dialect, the columns with
// their encoders, and the targets. They become the JSON of the key `schema` in the model file, and
// some tensors. docs/model-file.md describes both.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/tensors.h"
#include "pipeline/model/preprocessor.h"

namespace lamella {

// Returns the JSON, and adds the tensors to `tensors`.
std::string PutSchema(const Preprocessor& preprocessor, Tensors& tensors);

// The inverse of PutSchema. Throws Error, or nlohmann's exception, if the schema is invalid.
void GetSchema(std::string_view text, const Tensors& tensors, Preprocessor& preprocessor);

// Save and load what held-out rows gave the target at `index`: its decision threshold, which goes
// in `entry`, and its error quantiles.
void PutCalibration(const TargetInfo& target, std::size_t index, nlohmann::json& entry,
                    Tensors& tensors);
void GetCalibration(const nlohmann::json& entry, std::size_t index, const Tensors& tensors,
                    TargetInfo& target);

}  // namespace lamella
