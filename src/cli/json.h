#pragma once

// Results as one JSON object on one line.

#include <string>

#include "lamella/lamella.h"

namespace lamella::cli {

// `saved` is the model's path.
std::string ToJson(const Trained& trained, const std::string& saved);
std::string ToJson(const Model& model, const Evaluation& evaluation);
std::string ToJson(const Model& model);
std::string ToJson(const DataInfo& data);

}  // namespace lamella::cli
