// A Model as the contents of a safetensors file. docs/model-file.md describes them.

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/fail.h"
#include "base/strings.h"
#include "lamella/pipeline/model.h"
#include "pipeline/checkpoints.h"
#include "pipeline/model_parts.h"
#include "pipeline/registry.h"
#include "pipeline/safetensors.h"
#include "pipeline/schema.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormatVersion = "1";

// Thrown past the handler that reports damage.
class OtherFormat : public Error {
 public:
  using Error::Error;
};

Model Parse(std::string_view bytes, std::string_view name, const KernelFunction& kernel) try {
  Safetensors file = Deserialize(bytes);
  if (file.metadata["format"] == kCheckpointFormat) {
    Fail<OtherFormat>("{} is a checkpoint, not a model; give it to lamella train in --resume",
                      name);
  }
  if (file.metadata["format"] != "lamella") Fail("it is some other safetensors file");
  if (const std::string& version = file.metadata["format_version"]; version != kFormatVersion) {
    Fail<OtherFormat>("{} has format version {}, and this release reads {}; upgrade Lamella", name,
                      Quoted(version), kFormatVersion);
  }
  const auto model = std::make_shared<ModelParts>();
  GetSchema(file.metadata["schema"], file.tensors, *model);
  ModelInfo& info = model->info;
  info.learner = file.metadata["learner"];
  Json::parse(file.metadata["options"]).get_to(info.settings);
  const Json training = Json::parse(file.metadata["training"]);
  info.seed = training.at("seed");
  info.training_rows = training.at("rows");
  info.stop_reason = training.at("stop_reason");
  const bool custom = info.settings.contains("kernel") && info.settings["kernel"] == "custom";
  const auto learner = MakeLearner(info.learner, info.settings, custom ? kernel : nullptr);
  model->kernel_matrix = learner->needs().kernel_matrix;
  model->Complete(learner->Restore(model->inputs.Shape(), model->ClassCounts(), file.tensors));
  return Model(model);
} catch (const OtherFormat&) {
  throw;
} catch (const Error& error) {
  Fail("{} is not a sound Lamella model: {}. Copy it again, or train it anew", name, error.what());
} catch (const Json::exception&) {
  Fail("{} is not a sound Lamella model: its header is malformed. Train it anew", name);
}

}  // namespace

std::string Model::ToBytes() const {
  const ModelInfo& model = info();
  Safetensors file{.tensors = parts_->predictor->Save()};
  const Json training = {
      {"seed", model.seed}, {"rows", model.training_rows}, {"stop_reason", model.stop_reason}};
  file.metadata = {{"format", "lamella"},
                   {"format_version", std::string(kFormatVersion)},
                   {"learner", model.learner},
                   {"options", Json(model.settings).dump()},
                   {"schema", PutSchema(*parts_, file.tensors)},
                   {"training", training.dump()}};
  return Serialize(file);
}

void Model::Save(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.Write(ToBytes());
  file.Commit();
}

Model Model::FromBytes(std::string_view bytes, const KernelFunction& kernel) {
  return Parse(bytes, "this", kernel);
}

Model Model::Load(const std::filesystem::path& path, const KernelFunction& kernel) {
  const std::optional<std::string> bytes = ReadSafetensors(path);
  if (!bytes) {
    Fail("{} is not a Lamella model; name a file that `lamella train` wrote", path.string());
  }
  return Parse(*bytes, path.string(), kernel);
}

bool Model::IsModelFile(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) return false;
  std::string start(16, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return LooksLikeSafetensors(start);
}

}  // namespace lamella
