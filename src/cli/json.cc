#include "cli/json.h"

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>

namespace lamella::cli {
namespace {

using Json = nlohmann::ordered_json;

// A path need not be UTF-8.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json OrNull(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json Figures(const ClassScores& scores) {
  return {{"accuracy", scores.accuracy},
          {"balanced_accuracy", scores.balanced_accuracy},
          {"log_loss", scores.log_loss},
          {"auc", OrNull(scores.auc)}};
}

Json Figures(const RegressionScores& scores) {
  return {{"rmse", scores.rmse}, {"mae", scores.mae}, {"r2", OrNull(scores.r2)}};
}

// Whole numbers where they are, as they are without weights.
Json Counts(const std::vector<std::vector<double>>& matrix) {
  Json json = matrix;
  for (Json& row : json) {
    for (Json& cell : row) {
      const double count = cell;
      if (count < 0x1p53 && count == std::floor(count)) cell = static_cast<std::int64_t>(count);
    }
  }
  return json;
}

// For each figure, its mean over the targets that have it.
Json MeanFigures(const std::vector<Json>& targets) {
  Json lists = Json::object();
  for (const Json& figures : targets) {
    for (const auto& [name, value] : figures.items()) {
      Json& list = lists[name];
      if (!value.is_null()) list.push_back(value);
    }
  }
  for (Json& list : lists) {
    double mean = 0;
    for (const double value : list) mean += value / static_cast<double>(list.size());
    if (!list.is_null()) list = mean;
  }
  return lists;
}

Json ToJson(const ModelInfo& model, const Evaluation& evaluation) {
  std::vector<Json> figures;
  std::vector<Json> baselines;
  Json targets = Json::array();
  for (std::size_t i = 0; i < model.targets.size(); ++i) {
    std::visit(
        [&](const auto& scores) {
          figures.push_back(Figures(scores.model));
          baselines.push_back(Figures(scores.baseline));
        },
        evaluation.targets[i]);
    Json target = {{"target", model.targets[i].name}};
    target.update(figures.back());
    target["baseline"] = baselines.back();
    if (const auto* scores = std::get_if<Compared<ClassScores>>(&evaluation.targets[i])) {
      target["classes"] = model.targets[i].classes;
      target["confusion"] = Counts(scores->model.confusion);
    }
    targets.push_back(std::move(target));
  }
  Json json = {{"rows", evaluation.rows}};
  if (targets.size() == 1) {
    json.update(targets[0]);
  } else {
    json.update(MeanFigures(figures));
    json["baseline"] = MeanFigures(baselines);
    json["targets"] = std::move(targets);
  }
  return json;
}

Json ToJson(std::span<const ColumnInfo> columns) {
  Json json = Json::array();
  for (const ColumnInfo& column : columns) {
    json.push_back({{"name", column.name},
                    {"kind", Name(column.kind)},
                    {"gaps", column.gaps},
                    {"detail", column.detail}});
  }
  return json;
}

Json ToJson(const ModelInfo& model) {
  Json targets = Json::array();
  for (const TargetInfo& target : model.targets) {
    targets.push_back({{"name", target.name},
                       {"task", target.classes.empty() ? "regression" : "classification"},
                       {"classes", target.classes}});
  }
  return {{"learner", model.learner},
          {"training_rows", model.training_rows},
          {"stop_reason", model.stop_reason},
          {"seed", model.seed},
          {"targets", targets},
          {"columns", ToJson(model.columns)},
          {"options", model.settings}};
}

}  // namespace

std::string ToJson(const Trained& trained, const std::string& saved) {
  const ModelInfo& model = trained.model.info();
  const auto scores = [&](const std::optional<Evaluation>& evaluation) {
    return evaluation ? ToJson(model, *evaluation) : Json();
  };
  Json json = {{"model", saved},
               {"rows", trained.rows},
               {"format", trained.source.description},
               {"fit_seconds", trained.fit.seconds},
               {"epochs", trained.fit.epochs},
               {"kept_epoch", trained.fit.kept_epoch},
               {"validation", scores(trained.validation)},
               {"training", scores(trained.training)}};
  json.update(ToJson(model));
  json["stop_reason"] = Name(trained.fit.stop);
  json["notes"] = trained.notes;
  return Dump(json);
}

std::string ToJson(const Model& model, const Evaluation& evaluation) {
  Json json = ToJson(model.info(), evaluation);
  json["notes"] = evaluation.notes;
  return Dump(json);
}

std::string ToJson(const Model& model) {
  Json json = ToJson(model.info());
  json["description"] = model.Describe();
  return Dump(json);
}

std::string ToJson(const DataInfo& data) {
  return Dump({{"rows", data.rows},
               {"format", data.source.description},
               {"columns", ToJson(data.columns)},
               {"notes", data.notes}});
}

}  // namespace lamella::cli
