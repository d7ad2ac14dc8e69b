#pragma once

// Saves and loads what turns a target's raw predictions into decisions and distributions: its
// threshold, its costs, its support and its calibration. They are keys of the target's JSON entry.

#include <nlohmann/json.hpp>
#include <span>

#include "lamella/pipeline/model.h"

namespace lamella {

void PutCalibration(const TargetInfo& target, nlohmann::json& entry);

// Requires the target's classes and its family. Throws Error, or nlohmann's exception, if the entry
// is invalid.
void GetCalibration(const nlohmann::json& entry, TargetInfo& target);

// Returns the key `calibration` for evenly spaced quantiles of the errors, as format 1 has them.
nlohmann::json CalibrationOfErrorQuantiles(std::span<const double> errors);

}  // namespace lamella
