#pragma once

// A model's columns and targets, as the JSON and tensors of its file.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/tensors.h"
#include "pipeline/model/preprocessor.h"

namespace lamella {

std::string PutSchema(const Preprocessor& model, Tensors& tensors);

// Throws Error, or nlohmann's exception, unless it is sound.
void GetSchema(std::string_view text, const Tensors& tensors, Preprocessor& model);

// Save and load what held-out rows gave the target at `index`: its decision threshold, which goes
// in `entry`, and its error quantiles.
void PutCalibration(const TargetInfo& target, std::size_t index, nlohmann::json& entry,
                    Tensors& tensors);
void GetCalibration(const nlohmann::json& entry, std::size_t index, const Tensors& tensors,
                    TargetInfo& target);

}  // namespace lamella
