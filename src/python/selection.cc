// Cross-validation and the search. Their figures come as the program's JSON.

#include <cstdint>

#include <utility>

#include "python/answers.h"
#include "python/arrays.h"
#include "python/bindings.h"
#include "python/call.h"

namespace lamella::python {
namespace {

using namespace nb::literals;
using Jobs = std::optional<std::int64_t>;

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
  nb::list answers;
  for (const Contender& own : validated.contenders) {
    answers.append(
        nb::make_tuple(AnswersOf(own.predictions), RatingsOf(own.predictions, own.targets)));
  }
  return nb::make_tuple(ToJson(validated), Summary(validated), ToArray(std::move(places)), answers,
                        validated.doubts);
}

nb::tuple TuneOn(const Table& table, const TrainOptions& training,
                 std::vector<std::string> learners, std::vector<Settings> cells,
                 const Settings& settings, Jobs jobs, nb::handle show) {
  TuneOptions options{.learners = std::move(learners), .cells = std::move(cells)};
  Apply(settings, options.Declare(), "a search");

  Call call(jobs, show);
  const Tuned tuned =
      call.Run([&](const Control& control) { return Tune(table, training, options, control); });
  return nb::make_tuple(tuned.model, ToJson(tuned, ""), Summary(tuned, ""), tuned.doubts,
                        call.raised());
}

nb::list SearchOptions() {
  nb::list all;
  TuneOptions defaults;
  for (const Option& option : defaults.Declare()) {
    all.append(nb::make_tuple(option.name, option.placeholder, option.help, option.get(), false));
  }
  return all;
}

}  // namespace

void BindSelection(nb::module_& module) {
  module.def("cross_validate", CrossValidateOn, "table"_a, "contenders"_a, "settings"_a,
             "jobs"_a.none(), "show"_a.none());
  module.def("tune", TuneOn, "table"_a, "training"_a, "learners"_a, "cells"_a, "settings"_a,
             "jobs"_a.none(), "show"_a.none());
  module.def("search_options", SearchOptions);
  module.def("ranges", RangesOfLearner, "learner"_a, "settings"_a);
}

}  // namespace lamella::python
