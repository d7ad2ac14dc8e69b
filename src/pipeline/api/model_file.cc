// Saves and loads a Model as a safetensors file, which docs/model-file.md describes. Parse is the
// one place that knows every kind of model.

#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/fail.h"
#include "base/strings.h"
#include "lamella/pipeline/model.h"
#include "pipeline/forecast/forecaster.h"
#include "pipeline/model/ensemble.h"
#include "pipeline/model/io/calibration_file.h"
#include "pipeline/model/io/single_model_file.h"

namespace lamella {
namespace {

constexpr std::string_view kFormatVersion = "2";

// The error for a valid file of another kind or version, which Parse must not report as damage.
class OtherFormat : public Error {
 public:
  using Error::Error;
};

// In format 1, a tensor held the quantiles of each regression target's errors.
void MigrateErrors(const Tensors& tensors, nlohmann::json& targets) {
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::string name = fmt::format("target.{}.errors", i);
    if (!tensors.contains(name)) continue;
    targets.at(i)["calibration"] = CalibrationOfErrorQuantiles(ValuesOf<double>(tensors, name));
  }
}

// Rewrites a single model, or one member of an ensemble, from format 1 to format 2, so that the
// code that loads a model knows only the current format.
void MigrateFromFormat1(Safetensors& model) {
  auto options = nlohmann::json::parse(model.metadata["options"]);
  // Logistic regression was one-vs-rest, and its batch solver penalised the intercept.
  if (model.metadata["learner"] == "logistic") {
    options["multi-class"] = "ovr";
    if (!options.contains("stream")) options["penalise-bias"] = "true";
  }
  if (model.metadata["learner"] == "mlp") options["distribution"] = "none";
  model.metadata["options"] = options.dump();

  auto schema = nlohmann::json::parse(model.metadata["schema"]);
  schema["has_further_headers"] = true;  // format 1 always skipped a row of units
  for (auto& column : schema.at("columns")) {
    if (column.at("kind") == "date") column["ranges_as_offsets"] = true;
  }
  MigrateErrors(model.tensors, schema.at("targets"));
  model.metadata["schema"] = schema.dump();
}

Model Parse(std::string_view bytes, std::string_view name, const KernelFunction& kernel) try {
  Safetensors file = Deserialize(bytes);
  if (file.metadata["format"].starts_with(kCheckpointPrefix)) {
    Fail<OtherFormat>("{} is a checkpoint, not a model; give it to lamella train in --resume",
                      name);
  }
  if (file.metadata["format"] != "lamella") Fail("it is some other safetensors file");
  const std::string version = file.metadata["format_version"];
  if (version != "1" && version != kFormatVersion) {
    Fail<OtherFormat>("{} has format version {}, and this release reads up to {}; upgrade Lamella",
                      name, Quoted(version), kFormatVersion);
  }
  const auto load = [&](Safetensors& model) {
    if (version == "1") MigrateFromFormat1(model);
    if (model.metadata.contains("series")) return Forecaster::Load(model, kernel);
    Preprocessor preprocessor = LoadPreprocessor(model);
    auto predictor = LoadPredictor(model, preprocessor, kernel);
    const auto single =
        std::make_shared<SingleModel>(std::move(preprocessor), std::move(predictor));
    single->extrapolation = Extrapolation::Load(model.tensors, single->preprocessor.inputs,
                                                single->schema().OutputSpecsOfTargets());
    return Model(single);
  };
  if (version == "1" && file.metadata.contains("mixture")) {
    auto mixture = nlohmann::json::parse(file.metadata["mixture"]);
    MigrateErrors(file.tensors, mixture.at("targets"));
    file.metadata["mixture"] = mixture.dump();
  }
  return file.metadata.contains("mixture") ? Ensemble::Load(file, load) : load(file);
} catch (const OtherFormat&) {
  throw;
} catch (const Error& error) {
  Fail("{} is not a sound Lamella model: {}. Copy it again, or train it anew", name, error);
} catch (const nlohmann::json::exception&) {
  Fail("{} is not a sound Lamella model: its header is malformed. Train it anew", name);
}

}  // namespace

std::string Model::ToBytes() const {
  Safetensors file = impl_->Save();
  file.metadata["format"] = "lamella";
  file.metadata["format_version"] = kFormatVersion;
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
