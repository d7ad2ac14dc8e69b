#include "pipeline/migration.h"

#include <nlohmann/json.hpp>

namespace lamella {

void MigrateFromFormat1(Safetensors& model) {
  auto options = nlohmann::json::parse(model.metadata["options"]);
  // Logistic regression was one-vs-rest, and its batch solver penalised the intercept.
  if (model.metadata["learner"] == "logistic") {
    options["multi-class"] = "ovr";
    if (!options.contains("stream")) options["penalise-bias"] = "true";
  }
  model.metadata["options"] = options.dump();
}

}  // namespace lamella
