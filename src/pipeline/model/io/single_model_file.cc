#include "pipeline/model/io/single_model_file.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "pipeline/model/io/schema.h"
#include "pipeline/model/io/sequence_file.h"
#include "pipeline/model/registry.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

constexpr const char* kTrainingLosses = "losses.training";
constexpr const char* kValidationLosses = "losses.validation";
constexpr const char* kSeen = "seen.bits";
constexpr const char* kTracedEpochs = "trace.epochs";

std::string NameOfChart(std::size_t index) { return fmt::format("trace.{}", index); }

// Saves the charts of --trace. Returns their titles and legends, and adds their values to
// `tensors`.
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

}  // namespace

Safetensors SingleModel::Save() const {
  const ModelInfo& info = preprocessor.info;
  Safetensors file{.tensors = predictor->Save()};
  Json training = {
      {"seed", info.seed}, {"rows", info.training_rows}, {"stop_reason", info.stop_reason}};
  if (!info.preparation.empty()) training["preparation"] = info.preparation;
  if (!info.tags.empty()) training["tags"] = info.tags;
  if (!preprocessor.seen.bits.empty()) {
    training["seen"] = {{"every", preprocessor.seen.every},
                        {"twins", preprocessor.seen.duplicate_fraction}};
    file.tensors[kSeen] = VectorTensor(preprocessor.seen.bits);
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
                   {"schema", PutSchema(preprocessor, file.tensors)},
                   {"training", training.dump()}};
  if (preprocessor.sequences) file.metadata["sequences"] = PutSequences(*preprocessor.sequences);
  return file;
}

Preprocessor LoadPreprocessor(Safetensors& file) {
  Preprocessor preprocessor;
  GetSchema(file.metadata["schema"], file.tensors, preprocessor);
  if (file.metadata.contains("sequences")) {
    preprocessor.sequences = GetSequences(file.metadata["sequences"]);
  }
  ModelInfo& info = preprocessor.info;
  info.learner = file.metadata["learner"];
  Json::parse(file.metadata["options"]).get_to(info.settings);
  const Json training = Json::parse(file.metadata["training"]);
  info.seed = training.at("seed");
  info.training_rows = training.at("rows");
  info.stop_reason = training.at("stop_reason");
  info.preparation = training.value("preparation", Settings());
  info.tags = training.value("tags", Settings());
  if (training.contains("seen")) {
    preprocessor.seen = {ValuesOf<std::uint8_t>(file.tensors, kSeen), training["seen"].at("every"),
                         training["seen"].at("twins")};
    if (preprocessor.seen.every == 0) Fail("its sketch of the training rows covers none");
  }
  if (file.tensors.contains(kTrainingLosses)) {
    info.curves = {ValuesOf<double>(file.tensors, kTrainingLosses),
                   ValuesOf<double>(file.tensors, kValidationLosses)};
  }
  if (training.contains("trace")) info.curves.history = GetHistory(training["trace"], file.tensors);
  return preprocessor;
}

std::unique_ptr<const Predictor> LoadPredictor(const Safetensors& file, Preprocessor& preprocessor,
                                               const KernelFunction& kernel) {
  const ModelInfo& info = preprocessor.info;
  const bool custom = info.settings.contains("kernel") && info.settings.at("kernel") == "custom";
  const auto learner = MakeLearner(info.learner, info.settings, custom ? kernel : nullptr);
  const bool stateful = learner->As<SequenceLearner>() != nullptr;
  if (preprocessor.series ? preprocessor.sequences || preprocessor.IsStateful() != stateful
                          : preprocessor.sequences && !stateful) {
    Fail("its learner does not go with the way that it takes its rows");
  }
  preprocessor.kernel_matrix = learner->traits().TakesKernelMatrix();
  return learner->Restore(preprocessor.inputs.ShapeWithColumns(),
                          preprocessor.OutputSpecsOfTargets(), file.tensors);
}

}  // namespace lamella
