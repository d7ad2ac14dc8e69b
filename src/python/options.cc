// Binds the options of training: their declarations, and the struct that holds their values.

#include <algorithm>
#include <iterator>
#include <utility>

#include "python/bindings.h"
#include "python/results.h"

namespace lamella::python {
namespace {

namespace nb = nanobind;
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

// Applies the common options, and leaves the rest for the learner to check.
void Set(TrainOptions& options, Settings settings) {
  std::vector<Option> all = CommonOptions(options);
  std::ranges::move(options.series.Declare(), std::back_inserter(all));
  for (const Option& option : all) {
    if (const auto given = settings.extract(option.name)) option.set(given.mapped());
  }
  options.settings = std::move(settings);
}

}  // namespace

void BindOptions(nb::module_& module) {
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
  module.def("options", Options, "learner"_a, "settings"_a);
}

}  // namespace lamella::python
