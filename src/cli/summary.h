#pragma once

// Results as text for a person.

#include <string>

#include "lamella/lamella.h"

namespace lamella::cli {

// `saved` is the model's path.
std::string Summary(const Trained& trained, const std::string& saved);
std::string Summary(const Model& model, const Evaluation& evaluation, const std::string& data);
std::string Summary(const Model& model);
std::string Summary(const DataInfo& data);

}  // namespace lamella::cli
