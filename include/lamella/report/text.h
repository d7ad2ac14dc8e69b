#pragma once

// These functions format results as the program prints them. Summary returns text for a person, and
// ToJson returns one JSON object on one line.

#include <string>

#include "lamella/pipeline/train.h"
#include "lamella/selection/cross_validate.h"
#include "lamella/selection/tune.h"

namespace lamella {

// `saved` is the path that the model was written to, and may be empty. `data` names the scored
// file.
std::string Summary(const Trained& trained, const std::string& saved);
std::string Summary(const Tuned& tuned, const std::string& saved);
std::string Summary(const CrossValidated& validated);
std::string Summary(const Model& model, const Evaluation& evaluation, const std::string& data);
std::string Summary(const Model& model);
std::string Summary(const DataInfo& data);

std::string ToJson(const Trained& trained, const std::string& saved);
std::string ToJson(const Tuned& tuned, const std::string& saved);
std::string ToJson(const CrossValidated& validated);
std::string ToJson(const Model& model, const Evaluation& evaluation);
std::string ToJson(const Model& model);
std::string ToJson(const DataInfo& data);

}  // namespace lamella
