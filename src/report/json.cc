// The output of --json.

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <utility>

#include "base/append.h"
#include "base/overloaded.h"
#include "lamella/report/text.h"
#include "pipeline/train/monotone.h"
#include "report/metric_values.h"

namespace lamella {
namespace {

using namespace report;

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8, as a path may have, are replaced.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json DiagnosticJson(const Diagnostic& own) {
  return {{"severity", Name(own.severity)},
          {"code", own.code},
          {"option", own.option().empty() ? Json() : Json(own.option())},
          {"message", own.message.text()}};
}

// Adds the diagnostics to a result, and their plain text under "notes".
std::string Dump(Json json, const Diagnostics& diagnostics) {
  json["notes"] = Mapped(diagnostics, [](const Diagnostic& own) { return own.message.text(); });
  json["diagnostics"] = Mapped(diagnostics, DiagnosticJson);
  return Dump(json);
}

Json OrNull(std::optional<double> value) { return value ? Json(*value) : Json(); }

// Writes whole counts as integers. Only weighted rows give fractions.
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

// Returns the mean of each metric over the targets that have it.
Json MeanMetrics(const std::vector<Json>& targets) {
  Json lists = Json::object();
  for (const Json& metrics : targets) {
    for (const auto& [name, value] : metrics.items()) {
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

Json HorizonJson(const Backtest::AtHorizon& horizon) {
  const auto& [steps, count, rmse, naive, seasonal, coverage] = horizon;
  return {{"steps", steps},
          {"forecasts", count},
          {"rmse", rmse},
          {"naive_rmse", naive},
          {"seasonal_naive_rmse", OrNull(seasonal)},
          {"coverage", OrNull(coverage)}};
}

// Returns the metrics of all targets, with their mean and spread over `folds` if there are any.
Json ToJson(std::span<const TargetInfo> infos, const Evaluation& evaluation,
            std::span<const Evaluation> folds = {}) {
  std::vector<Json> metrics(infos.size());
  std::vector<Json> baselines(infos.size());
  Json targets = Json::array();
  for (std::size_t i = 0; i < infos.size(); ++i) {
    Json spreads;
    for (const MetricValue& metric : MetricsOf(evaluation, infos, i, folds)) {
      metrics[i][metric.key] = OrNull(metric.value);
      if (!infos[i].one_class) baselines[i][metric.key] = OrNull(metric.baseline);
      spreads["mean"][metric.key] = OrNull(metric.mean);
      spreads["spread"][metric.key] = OrNull(metric.deviation);
    }
    Json target = {{"target", infos[i].name}};
    target.update(metrics[i]);
    target["baseline"] = baselines[i];
    if (!folds.empty()) target.update(spreads);
    if (const auto* scores = std::get_if<Compared<ClassScores>>(&evaluation.targets[i])) {
      target["classes"] = infos[i].classes;
      if (scores->model.rarer) {
        target["rarer_class"] = infos[i].classes[scores->model.rarer->index];
      }
      target["confusion"] = Counts(scores->model.confusion);
    }
    if (evaluation.backtest) {
      target["horizons"] = Mapped(evaluation.backtest->targets[i], HorizonJson);
    }
    targets.push_back(std::move(target));
  }
  Json json = {{"rows", evaluation.rows}};
  if (targets.size() == 1) {
    json.update(targets[0]);
  } else {
    json.update(MeanMetrics(metrics));
    json["baseline"] = MeanMetrics(baselines);
    json["targets"] = std::move(targets);
  }
  return json;
}

Json ScoresOrNull(const Model& model, const std::optional<Evaluation>& evaluation) {
  return evaluation ? ToJson(model.info().targets, *evaluation) : Json();
}

Json ColumnJson(const ColumnInfo& column) {
  return {{"name", column.name},
          {"kind", Name(column.kind)},
          {"gaps", column.gaps},
          {"detail", column.detail}};
}

// Returns an object with an entry for each class, or the one value of a regression target.
template <class T, class Convert>
Json ByClass(const std::vector<T>& values, const TargetInfo& target, const Convert& convert) {
  if (target.classes.empty()) return convert(values[0]);
  Json json;
  for (std::size_t k = 0; k < values.size(); ++k) json[target.classes[k]] = convert(values[k]);
  return json;
}

Json FactsOf(const TargetInfo& target) {
  const auto ranking = [](const std::vector<Fact::Ranked>& inputs) {
    return Json(Mapped(inputs, [](const Fact::Ranked& own) -> Json {
      return {{"input", own.input}, {"weight", own.weight}};
    }));
  };
  const Overloaded convert{
      [&](const Fact::ByClass& counts) { return ByClass(counts, target, std::identity()); },
      [&](const Fact::Rankings& rankings) { return ByClass(rankings, target, ranking); },
      [](const Fact::ByInput& inputs) {
        return Json(Mapped(inputs, [](const auto& own) -> Json {
          return {{"input", own.first}, {"value", own.second}};
        }));
      },
      [](const auto& value) { return Json(value); }};
  Json json = Json::object();
  for (const Fact& fact : target.facts) json[fact.name] = std::visit(convert, fact.value);
  return json;
}

Json ModelJson(const Model& whole) {
  const ModelInfo& model = whole.info();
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
    for (std::size_t at = 0; at < target.costs.size(); ++at) {
      const std::size_t classes = target.classes.size();
      targets.back()["costs"][target.classes[at / classes]][target.classes[at % classes]] =
          target.costs[at];
    }
    if (target.classes.empty() && target.distribution.available()) {
      const auto [low, high] = target.distribution.support;  // an infinite end is written as null
      targets.back()["distribution"] = {{"family", Name(target.distribution.family)},
                                        {"support", {low, high}}};
    }
    targets.back().update(FactsOf(target));
  }
  Json json = {{"learner", model.learner},
               {"training_rows", model.training_rows},
               {"stop_reason", model.stop_reason},
               {"seed", model.seed},
               {"targets", targets},
               {"columns", Mapped(model.columns, ColumnJson)},
               {"options", model.settings}};
  for (const auto& [name, sign] : MonotoneColumn::Of(model)) {
    json["monotone"][name] = sign > 0 ? "up" : "down";
  }
  if (const auto& series = model.series) {
    json["series"] = {{"time", series->time},
                      {"step", series->step},
                      {"season", series->season},
                      {"lags", series->lags}};
  }
  if (const auto& sequences = model.sequences) {
    json["sequences"] = {
        {"column", sequences->column},
        {"time", sequences->time},
        {"label_per", sequences->label_per == LabelPer::kStep ? "step" : "sequence"}};
  }
  if (targets.size() == 1) json.update(FactsOf(model.targets[0]));
  for (std::size_t i = 0; const Model& member : whole.members()) {
    json["members"].push_back({{"share", whole.shares()[i++]},
                               {"learner", member.info().learner},
                               {"options", member.info().settings}});
  }
  return json;
}

Json ToJson(const Importance& importance) {
  Json columns = Json::array();
  for (const auto& [name, loss, error] : importance.columns) {
    columns.push_back({{"name", name}, {"importance", loss}, {"standard_error", error}});
  }
  return {{"metric", importance.metric},
          {"score", importance.score},
          {"rows", importance.rows},
          {"columns", columns},
          {"unmeasured", importance.unmeasured}};
}

Json ContenderJson(const Contender& contender) {
  Json json = {{"learner", contender.name}};
  json.update(ToJson(contender.targets, contender.pooled, contender.folds));
  for (const Evaluation& fold : contender.folds) {
    Json& own = json["by_fold"].emplace_back(ToJson(contender.targets, fold));
    for (const char* key : {"target", "classes", "confusion"}) own.erase(key);
  }
  json["fit_seconds"] = contender.seconds;
  return json;
}

Json TrialJson(const Trial& trial) {
  return {{"learner", trial.learner},
          {"options", trial.settings},
          {"folds", trial.folds},
          {"score", OrNull(trial.score)},
          {"seconds", trial.seconds},
          {"share", trial.share},
          {"fault", trial.fault.empty() ? Json() : Json(trial.fault)}};
}

Json ToJson(const Searched& search) {
  return {{"metric", search.metric},
          {"method", search.method},
          {"rows", search.rows},
          {"folds", search.folds},
          {"score", OrNull(search.score)},
          {"default_score", OrNull(search.default_score)},
          {"trials", Mapped(search.trials, TrialJson)}};
}

}  // namespace

std::string ToJson(const Trained& trained, const std::string& saved) {
  Json json = {{"model", saved},
               {"rows", trained.rows},
               {"format", trained.source.description},
               {"fit_seconds", trained.fit.seconds},
               {"epochs", trained.fit.epochs},
               {"kept_epoch", trained.fit.kept_epoch},
               {"validation", ScoresOrNull(trained.model, trained.validation)},
               {"out_of_fold", trained.out_of_fold},
               {"training", ScoresOrNull(trained.model, trained.training)},
               {"progressive", ScoresOrNull(trained.model, trained.progressive)}};
  if (const auto& restarts = trained.restarts) {
    json["restarts"] = {{"metric", restarts->metric},
                        {"scores", restarts->scores},
                        {"kept", restarts->kept ? Json(*restarts->kept + 1) : Json()}};
  }
  json.update(ModelJson(trained.model));
  json["stop_reason"] = Name(trained.fit.stop);
  return Dump(std::move(json), trained.diagnostics);
}

std::string ToJson(const Tuned& tuned, const std::string& saved) {
  Json json = {{"model", saved},
               {"rows", tuned.rows},
               {"format", tuned.source.description},
               {"seconds", tuned.seconds},
               {"validation", ScoresOrNull(tuned.model, tuned.validation)},
               {"search", ToJson(tuned.search)}};
  json.update(ModelJson(tuned.model));
  if (tuned.interrupted) json["stop_reason"] = Name(StopReason::kInterrupted);
  return Dump(std::move(json), tuned.diagnostics);
}

// The best contender's keys are at the top level of the object.
std::string ToJson(const CrossValidated& validated) {
  const std::vector<Contender>& contenders = validated.contenders;
  Json json = ContenderJson(contenders[validated.best]);
  json.update(
      {{"folds", validated.folds}, {"repeats", validated.repeats}, {"method", validated.method}});
  if (contenders.size() > 1) {
    json["metric"] = validated.metric;
    json["learners"] = Mapped(contenders, ContenderJson);
  }
  for (const auto& [other, lead, p_value, clear] : validated.comparisons) {
    json["comparisons"].push_back({{"best", contenders[validated.best].name},
                                   {"other", contenders[other].name},
                                   {"lead", lead},
                                   {"p_value", p_value},
                                   {"clear", clear}});
  }
  return Dump(std::move(json), validated.diagnostics);
}

std::string ToJson(const Model& model, const Evaluation& evaluation) {
  Json json = ToJson(model.info().targets, evaluation);
  if (evaluation.importance) json["importance"] = ToJson(*evaluation.importance);
  return Dump(std::move(json), evaluation.diagnostics);
}

std::string ToJson(const Model& model) {
  Json json = ModelJson(model);
  json["description"] = model.Describe();
  return Dump(json);
}

std::string ToJson(const DataInfo& data) {
  return Dump({{"rows", data.rows},
               {"format", data.source.description},
               {"columns", Mapped(data.columns, ColumnJson)}},
              data.diagnostics);
}

}  // namespace lamella
