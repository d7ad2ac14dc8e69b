// Training, and the declarations of its options.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "python/arrays.h"
#include "python/bindings.h"
#include "python/call.h"

namespace lamella::python {
namespace {

using namespace nb::literals;

// Those that do not belong to a learner.
std::vector<Option> CommonOptions(TrainOptions& options) {
  std::vector<Option> all = options.Declare();
  for (const std::vector<Option>& more :
       {options.columns.Declare(), options.text.Declare(), options.read.Declare()}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

nb::list Options(const std::string& learner, const Settings& settings) {
  nb::list all;
  for (const OptionInfo& option : OptionsOfLearner(learner, settings)) {
    all.append(nb::make_tuple(option.name, option.placeholder, option.help, option.defaults, true));
  }
  TrainOptions defaults;
  for (const Option& option : CommonOptions(defaults)) {
    all.append(nb::make_tuple(option.name, option.placeholder, option.help, option.get(), false));
  }
  return all;
}

void Set(TrainOptions& options, Settings settings) {
  std::vector<Option> all = CommonOptions(options);
  std::ranges::move(options.series.Declare(), std::back_inserter(all));
  for (const Option& option : all) {
    if (const auto given = settings.extract(option.name)) option.set(given.mapped());
  }
  options.settings = std::move(settings);
}

nb::tuple TrainOn(const Table& table, const TrainOptions& options, std::optional<std::int64_t> jobs,
                  nb::handle show) {
  Call call(jobs, show);
  Trained trained =
      call.Run([&](const Control& control) { return Train(table, options, control); });
  return nb::make_tuple(std::move(trained), call.raised());
}

// Accuracy or R², as scikit-learn's `score` has them, as a mean over the targets.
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

}  // namespace

void BindTraining(nb::module_& module) {
  nb::class_<TrainOptions>(module, "TrainOptions")
      .def(
          "__init__",
          [](TrainOptions* memory, Settings settings, bool plain_numbers) {
            TrainOptions options{.columns = {.plain_numbers = plain_numbers},
                                 .scores_training = false};
            Set(options, std::move(settings));
            new (memory) TrainOptions(std::move(options));
          },
          "settings"_a, "plain_numbers"_a)
      .def_rw("labels", &TrainOptions::labels)
      .def_rw("tags", &TrainOptions::tags)
      .def_rw("start", &TrainOptions::from)
      .def_rw("more_to_come", &TrainOptions::more_to_come);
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
      .def_ro("notes", &Trained::notes)
      .def_ro("doubts", &Trained::doubts);
  module.def("net_text", &Blueprint::TextOf, "file_or_text"_a);
  module.def("options", Options, "learner"_a, "settings"_a);
  module.def("train", TrainOn, "table"_a, "options"_a, "jobs"_a.none(), "show"_a.none());
}

}  // namespace lamella::python
