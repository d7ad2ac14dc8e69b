// Binds training, cross-validation and the hyperparameter search, with their options and results.
// The scores of the last two cross to Python as the program's JSON.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include "python/bindings.h"
#include "python/call.h"
#include "python/convert.h"

namespace lamella::python {
namespace {

using namespace nb::literals;

// Returns the options of training that do not belong to a learner.
std::vector<Option> CommonOptions(TrainOptions& options) {
  std::vector<Option> all = options.Declare();
  for (const std::vector<Option>& more :
       {options.columns.Declare(), options.text.Declare(), options.read.Declare()}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

// Lists the options of a search, then those of the learner, and then the common ones.
nb::list Options(const std::string& learner, const Settings& settings) {
  nb::list all;
  const auto add = [&](const OptionInfo& option, bool of_learner) {
    all.append(nb::make_tuple(option.name, option.type.kind, option.type.words,
                              Pieces(option.help.c_str()), option.defaults, of_learner));
  };
  TuneOptions search;
  TrainOptions training;
  for (const Option& option : search.Declare()) add(InfoOf(option), false);
  for (const OptionInfo& option : OptionsOfLearner(learner, settings)) add(option, true);
  for (const Option& option : CommonOptions(training)) add(InfoOf(option), false);
  return all;
}

// Applies the common options, and leaves the other settings for the learner to check.
void ConstructOptions(TrainOptions* memory, Settings settings, bool plain_numbers) {
  TrainOptions options{.columns = {.plain_numbers = plain_numbers}, .scores_training = false};
  std::vector<Option> all = CommonOptions(options);
  std::ranges::move(options.series.Declare(), std::back_inserter(all));
  for (const Option& option : all) {
    if (const auto given = settings.extract(option.name)) option.set(given.mapped());
  }
  options.settings = std::move(settings);
  new (memory) TrainOptions(std::move(options));
}

nb::tuple TrainOn(const Table& table, const TrainOptions& options, Jobs jobs, nb::handle show) {
  Call call(jobs, show);
  Trained trained =
      call.Run([&](const Control& control) { return Train(table, options, control); });
  return nb::make_tuple(std::move(trained), call.raised());
}

// Returns what scikit-learn's `score` would: accuracy or R², averaged over the targets.
std::optional<double> ValidationScore(const Trained& trained) {
  if (!trained.validation) return std::nullopt;
  double sum = 0;
  for (const auto& target : trained.validation->targets) {
    const auto* classes = std::get_if<Compared<ClassScores>>(&target);
    const auto* numbers = std::get_if<Compared<RegressionScores>>(&target);
    if (classes == nullptr && (numbers == nullptr || !numbers->model.r2)) return std::nullopt;
    sum += classes != nullptr ? classes->model.accuracy : *numbers->model.r2;
  }
  return sum / static_cast<double>(trained.validation->targets.size());
}

nb::tuple CrossValidateOn(const Table& table, const std::vector<TrainOptions>& contenders,
                          const Settings& settings, Jobs jobs, nb::handle show) {
  CvOptions options;
  Apply(settings, options.Declare(), "cross_validate");
  const CrossValidated validated = Call(jobs, show).RunWhole([&](const Control& control) {
    return CrossValidate(table, contenders, options, control);
  });
  std::vector<std::int64_t> places;
  for (const auto [row, fold] : validated.scored) {
    places.insert(places.end(), {static_cast<std::int64_t>(row), static_cast<std::int64_t>(fold)});
  }
  nb::list predictions;
  for (const Contender& own : validated.contenders) {
    predictions.append(
        nb::make_tuple(PredictionArrays(own.predictions), ClassScoreArrays(own.predictions)));
  }
  return nb::make_tuple(ToJson(validated), Summary(validated), ToArray(std::move(places)),
                        predictions, ToPython(validated.diagnostics));
}

nb::tuple TuneOn(const Table& table, const TrainOptions& training,
                 std::vector<std::string> learners, std::vector<Settings> cells,
                 const Settings& settings, Jobs jobs, nb::handle show) {
  TuneOptions options{.learners = std::move(learners), .cells = std::move(cells)};
  Apply(settings, options.Declare(), "a search");

  Call call(jobs, show);
  const Tuned tuned =
      call.Run([&](const Control& control) { return Tune(table, training, options, control); });
  return nb::make_tuple(tuned.model, ToJson(tuned, ""), Summary(tuned, ""),
                        ToPython(tuned.diagnostics), call.raised());
}

}  // namespace

void BindTraining(nb::module_& module) {
  nb::enum_<ValueKind>(module, "ValueKind")
      .value("TEXT", ValueKind::kText)
      .value("TEXT_LIST", ValueKind::kTextList)
      .value("FLAG", ValueKind::kFlag)
      .value("WORD", ValueKind::kWord)
      .value("WHOLE", ValueKind::kWhole)
      .value("WHOLE_PAIR", ValueKind::kWholePair)
      .value("WHOLE_LIST", ValueKind::kWholeList)
      .value("REAL", ValueKind::kReal)
      .value("REAL_LIST", ValueKind::kRealList)
      .value("SIZE", ValueKind::kSize)
      .value("COLUMN", ValueKind::kColumn)
      .value("COLUMN_LIST", ValueKind::kColumnList)
      .value("FILE", ValueKind::kFile)
      .value("NET", ValueKind::kNet);
  nb::class_<TrainOptions>(module, "TrainOptions")
      .def("__init__", ConstructOptions, "settings"_a, "plain_numbers"_a)
      .def_rw("labels", &TrainOptions::labels)
      .def_rw("tags", &TrainOptions::tags)
      .def_rw("start", &TrainOptions::from)
      .def_rw("more_to_come", &TrainOptions::more_to_come);
  module.def("options", Options, "learner"_a, "settings"_a);
  nb::class_<Trained>(module, "Trained")
      .def_prop_ro("model", [](const Trained& trained) { return trained.model; })
      .def_prop_ro("epochs", [](const Trained& trained) { return trained.fit.epochs; })
      .def_prop_ro("kept_epoch", [](const Trained& trained) { return trained.fit.kept_epoch; })
      .def_prop_ro("steps", [](const Trained& trained) { return trained.fit.steps; })
      .def_prop_ro("support",
                   [](const Trained& trained) {
                     return ToArray(
                         std::vector<std::int64_t>(trained.support.begin(), trained.support.end()));
                   })
      .def_prop_ro("validation_score", ValidationScore)
      .def_prop_ro("diagnostics",
                   [](const Trained& trained) { return ToPython(trained.diagnostics); });
  module.def("net_text", &Blueprint::TextOf, "file_or_text"_a);
  module.def("train", TrainOn, "table"_a, "options"_a, "jobs"_a.none(), "show"_a.none());
  module.def("cross_validate", CrossValidateOn, "table"_a, "contenders"_a, "settings"_a,
             "jobs"_a.none(), "show"_a.none());
  module.def("tune", TuneOn, "table"_a, "training"_a, "learners"_a, "cells"_a, "settings"_a,
             "jobs"_a.none(), "show"_a.none());
  module.def("ranges", RangesOfLearner, "learner"_a, "settings"_a);
}

}  // namespace lamella::python
