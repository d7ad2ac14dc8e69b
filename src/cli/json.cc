#include "cli/json.h"

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

namespace lamella::cli {
namespace {

using Json = nlohmann::ordered_json;

// A path need not be UTF-8.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json OrNull(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json Figures(const ClassScores& scores) {
  Json json = {{"accuracy", scores.accuracy},
               {"balanced_accuracy", scores.balanced_accuracy},
               {"log_loss", OrNull(scores.log_loss)},
               {"auc", OrNull(scores.auc)}};
  if (const auto& rarer = scores.rarer) {
    json.update({{"precision", rarer->precision},
                 {"recall", rarer->recall},
                 {"f1", rarer->f1},
                 {"average_precision", OrNull(rarer->average_precision)}});
  }
  return json;
}

Json Figures(const RegressionScores& scores) {
  return {{"rmse", scores.rmse}, {"mae", scores.mae}, {"r2", OrNull(scores.r2)}};
}

template <class Scores>
std::pair<Json, Json> WithBaseline(const Compared<Scores>& scores) {
  return {Figures(scores.model), Figures(scores.baseline)};
}

std::pair<Json, Json> WithBaseline(const OutlierScores& scores) {
  return {{{"outliers", scores.outliers}}, nullptr};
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
    const auto [own, baseline] =
        std::visit([](const auto& scores) { return WithBaseline(scores); }, evaluation.targets[i]);
    figures.push_back(own);
    baselines.push_back(baseline);
    Json target = {{"target", model.targets[i].name}};
    target.update(figures.back());
    target["baseline"] = baselines.back();
    if (const auto* scores = std::get_if<Compared<ClassScores>>(&evaluation.targets[i])) {
      target["classes"] = model.targets[i].classes;
      if (scores->model.rarer) {
        target["rarer_class"] = model.targets[i].classes[scores->model.rarer->index];
      }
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

// An object with an entry for each class.
template <class T, class Convert>
Json ByClass(const std::vector<T>& values, const TargetInfo& target, const Convert& convert) {
  if (target.classes.empty()) return convert(values[0]);
  Json json;
  for (std::size_t k = 0; k < values.size(); ++k) json[target.classes[k]] = convert(values[k]);
  return json;
}

Json FactsOf(const TargetInfo& target) {
  const auto ranking = [](const std::vector<Fact::Ranked>& inputs) {
    Json json = Json::array();
    for (const auto& [input, weight] : inputs) {
      json.push_back({{"input", input}, {"weight", weight}});
    }
    return json;
  };
  const auto convert = [&]<class T>(const T& value) -> Json {
    if constexpr (std::is_same_v<T, Fact::ByClass>) {
      return ByClass(value, target, std::identity());
    } else if constexpr (std::is_same_v<T, Fact::Rankings>) {
      return ByClass(value, target, ranking);
    } else {
      return value;
    }
  };
  Json json = Json::object();
  for (const Fact& fact : target.facts) json[fact.name] = std::visit(convert, fact.value);
  return json;
}

Json ToJson(const ModelInfo& model) {
  Json targets = Json::array();
  for (const TargetInfo& target : model.targets) {
    const char* task = target.classes.empty() ? "regression" : "classification";
    targets.push_back({{"name", target.name},
                       {"task", target.one_class ? "one-class" : task},
                       {"classes", target.classes}});
    if (const auto& threshold = target.threshold) {
      targets.back()["threshold"] = {{"class", target.classes[threshold->of_class]},
                                     {"probability", threshold->probability}};
    }
    targets.back().update(FactsOf(target));
  }
  Json json = {{"learner", model.learner},
               {"training_rows", model.training_rows},
               {"stop_reason", model.stop_reason},
               {"seed", model.seed},
               {"targets", targets},
               {"columns", ToJson(model.columns)},
               {"options", model.settings}};
  if (targets.size() == 1) json.update(FactsOf(model.targets[0]));
  return json;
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
               {"out_of_fold", trained.out_of_fold},
               {"training", scores(trained.training)},
               {"progressive", scores(trained.progressive)}};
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
