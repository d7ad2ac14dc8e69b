#include "pipeline/migration.h"

#include <nlohmann/json.hpp>

namespace lamella {

void MigrateFromFormat1(Safetensors& model) {
  const auto options = nlohmann::json::parse(model.metadata["options"]);
  model.metadata["options"] = options.dump();
}

}  // namespace lamella
