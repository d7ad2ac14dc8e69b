// A Model as the contents of a safetensors file. docs/model-file.md describes them.

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/fail.h"
#include "base/strings.h"
#include "lamella/pipeline/model.h"
#include "pipeline/model/io/migration.h"
#include "pipeline/model/io/safetensors.h"
#include "pipeline/model/io/schema.h"
#include "pipeline/model/io/series_file.h"
#include "pipeline/model/model_parts.h"
#include "pipeline/model/registry.h"
#include "pipeline/train/checkpoints.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormatVersion = "2";

// Thrown past the handler that reports damage.
class OtherFormat : public Error {
 public:
  using Error::Error;
};

constexpr const char* kTrainingLosses = "losses.training";
constexpr const char* kValidationLosses = "losses.validation";

constexpr const char* kSeen = "seen.bits";

std::string PrefixOf(std::size_t member) { return fmt::format("member.{}.", member); }

// Moves out the entries whose names start with the prefix, which they lose.
template <class Map>
Map Take(Map& all, const std::string& prefix) {
  Map some;
  for (auto next = all.lower_bound(prefix); next != all.end() && next->first.starts_with(prefix);
       ++next) {
    some[next->first.substr(prefix.size())] = std::move(next->second);
  }
  return some;
}

constexpr const char* kTracedEpochs = "trace.epochs";

std::string NameOfChart(std::size_t index) { return fmt::format("trace.{}", index); }

Json PutHistory(const History& history, Tensors& tensors) {
  tensors[kTracedEpochs] = VectorTensor(history.epochs);
  Json charts = Json::array();
  for (const auto& [title, lines, values] : history.charts) {
    tensors[NameOfChart(charts.size())] = {{history.epochs.size(), lines.size()}, values};
    charts.push_back({{"title", title}, {"lines", lines}});
  }
  return charts;
}

History GetHistory(const Json& charts, const Tensors& tensors) {
  History history{ValuesOf<double>(tensors, kTracedEpochs)};
  for (const Json& json : charts) {
    History::Chart chart{json.at("title"), json.at("lines")};
    chart.values = ValuesOf<double>(tensors, NameOfChart(history.charts.size()),
                                    {history.epochs.size(), chart.lines.size()});
    history.charts.push_back(std::move(chart));
  }
  return history;
}

// Each of these two is for a model that was not joined.

Safetensors PutModel(const ModelParts& model) {
  const ModelInfo& info = model.info;
  Safetensors file{.tensors = model.predictor->Save()};
  Json training = {
      {"seed", info.seed}, {"rows", info.training_rows}, {"stop_reason", info.stop_reason}};
  if (!info.preparation.empty()) training["preparation"] = info.preparation;
  if (!info.tags.empty()) training["tags"] = info.tags;
  if (!model.seen.bits.empty()) {
    training["seen"] = {{"every", model.seen.every}, {"twins", model.seen.duplicate_fraction}};
    file.tensors[kSeen] = VectorTensor(model.seen.bits);
  }
  if (!info.curves.training.empty()) {
    file.tensors[kTrainingLosses] = VectorTensor(info.curves.training);
    file.tensors[kValidationLosses] = VectorTensor(info.curves.validation);
  }
  if (!info.curves.history.charts.empty()) {
    training["trace"] = PutHistory(info.curves.history, file.tensors);
  }
  file.metadata = {{"learner", info.learner},
                   {"options", Json(info.settings).dump()},
                   {"schema", PutSchema(model, file.tensors)},
                   {"training", training.dump()}};
  if (model.series) file.metadata["series"] = PutSeries(model, file.tensors);
  if (model.sequences) file.metadata["sequences"] = PutSequences(*model.sequences);
  return file;
}

Model GetModel(Safetensors& file, const KernelFunction& kernel) {
  const auto model = std::make_shared<ModelParts>();
  GetSchema(file.metadata["schema"], file.tensors, *model);
  if (file.metadata.contains("series")) GetSeries(file.metadata["series"], file.tensors, *model);
  if (file.metadata.contains("sequences")) {
    model->sequences = GetSequences(file.metadata["sequences"]);
  }
  ModelInfo& info = model->info;
  info.learner = file.metadata["learner"];
  Json::parse(file.metadata["options"]).get_to(info.settings);
  const Json training = Json::parse(file.metadata["training"]);
  info.seed = training.at("seed");
  info.training_rows = training.at("rows");
  info.stop_reason = training.at("stop_reason");
  info.preparation = training.value("preparation", Settings());
  info.tags = training.value("tags", Settings());
  if (training.contains("seen")) {
    model->seen = {ValuesOf<std::uint8_t>(file.tensors, kSeen), training["seen"].at("every"),
                   training["seen"].at("twins")};
    if (model->seen.every == 0) Fail("its sketch of the training rows covers none");
  }
  if (file.tensors.contains(kTrainingLosses)) {
    info.curves = {ValuesOf<double>(file.tensors, kTrainingLosses),
                   ValuesOf<double>(file.tensors, kValidationLosses)};
  }
  if (training.contains("trace")) info.curves.history = GetHistory(training["trace"], file.tensors);
  const bool custom = info.settings.contains("kernel") && info.settings["kernel"] == "custom";
  const auto learner = MakeLearner(info.learner, info.settings, custom ? kernel : nullptr);
  const bool recurrent = learner->As<SequenceLearner>() != nullptr;
  if (model->series ? model->sequences || model->Remembers() != recurrent
                    : model->sequences && !recurrent) {
    Fail("its learner does not go with the way that it takes its rows");
  }
  model->kernel_matrix = learner->traits().TakesKernelMatrix();
  model->Complete(learner->Restore(model->inputs.ShapeWithColumns(), model->OutputSpecsOfTargets(),
                                   file.tensors));
  return Model(model);
}

Model Parse(std::string_view bytes, std::string_view name, const KernelFunction& kernel) try {
  Safetensors file = Deserialize(bytes);
  if (file.metadata["format"] == kCheckpointFormat) {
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
    return GetModel(model, kernel);
  };
  if (!file.metadata.contains("mixture")) return load(file);
  return GetMixture(file.metadata["mixture"], file.tensors, [&](std::size_t i) {
    Safetensors member{Take(file.metadata, PrefixOf(i)), Take(file.tensors, PrefixOf(i))};
    return load(member);
  });
} catch (const OtherFormat&) {
  throw;
} catch (const Error& error) {
  Fail("{} is not a sound Lamella model: {}. Copy it again, or train it anew", name, error.what());
} catch (const Json::exception&) {
  Fail("{} is not a sound Lamella model: its header is malformed. Train it anew", name);
}

}  // namespace

std::string Model::ToBytes() const {
  Safetensors file;
  if (members().empty()) {
    file = PutModel(*parts_);
  } else {
    file.metadata["mixture"] = PutMixture(*parts_, file.tensors);
  }
  for (std::size_t i = 0; i < members().size(); ++i) {
    Safetensors member = PutModel(members()[i].parts());
    for (auto& [name, value] : member.metadata) {
      file.metadata[PrefixOf(i) + name] = std::move(value);
    }
    for (auto& [name, tensor] : member.tensors) {
      file.tensors[PrefixOf(i) + name] = std::move(tensor);
    }
  }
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
