// Binds cross-validation and the hyperparameter search. Their scores cross as the program's JSON.

#include <cstdint>
#include <utility>

#include "python/arrays.h"
#include "python/bindings.h"
#include "python/call.h"
#include "python/results.h"

namespace lamella::python {
namespace {

using namespace nb::literals;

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
    predictions.append(nb::make_tuple(PredictionArrays(own.predictions),
                                      ClassScoreArrays(own.predictions, own.targets)));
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

void BindSelection(nb::module_& module) {
  module.def("cross_validate", CrossValidateOn, "table"_a, "contenders"_a, "settings"_a,
             "jobs"_a.none(), "show"_a.none());
  module.def("tune", TuneOn, "table"_a, "training"_a, "learners"_a, "cells"_a, "settings"_a,
             "jobs"_a.none(), "show"_a.none());
  module.def("ranges", RangesOfLearner, "learner"_a, "settings"_a);
}

}  // namespace lamella::python
