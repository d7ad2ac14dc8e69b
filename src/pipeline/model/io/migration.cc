#include "pipeline/model/io/migration.h"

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

  auto schema = nlohmann::json::parse(model.metadata["schema"]);
  schema["has_further_headers"] = true;  // format 1 always skipped a row of units
  for (auto& column : schema.at("columns")) {
    if (column.at("kind") == "date") column["ranges_as_offsets"] = true;
  }
  model.metadata["schema"] = schema.dump();
}

}  // namespace lamella
