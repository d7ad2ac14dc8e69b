#include "pipeline/train/online/continuation.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "pipeline/train/options.h"

namespace lamella {

void InheritFromModel(TrainOptions& options) {
  const ModelInfo& model = options.from->info();
  RefuseIf(model.series.has_value(), "a model of a series cannot be continued; train it anew");
  RefuseIf(!options.from->members().empty(),
           "a joined model cannot go on learning; go on with its members");
  std::vector<std::string> targets(model.targets.size());
  std::ranges::transform(model.targets, targets.begin(), &TargetInfo::name);
  RefuseIf(!ChangedOptions(options.columns).empty() || !ChangedOptions(options.text).empty() ||
               options.task || !options.scale || !options.classes.empty() ||
               options.settings.contains("initial-weights") ||
               (!options.targets.empty() && options.targets != targets) ||
               (options.learner != TrainOptions().learner && options.learner != model.learner),
           "with --continue, the model settles the learner, the targets and their classes, the "
           "columns and the first weights; leave out the options for those");
  // These two decide whether outliers are learned from, and only --outliers may be given anew.
  for (const Option& option : options.Declare()) {
    const bool inherited =
        option.name == "scale" || (option.name == "outliers" && !options.keeps_outliers);
    if (inherited && model.preparation.contains(option.name)) {
      option.set(model.preparation.at(option.name));
    }
  }
  options.learner = model.learner;
  options.targets = std::move(targets);
  const auto weights = std::ranges::find(model.columns, ColumnKind::kWeight, &ColumnInfo::kind);
  if (options.weight.empty() && weights != model.columns.end()) options.weight = weights->name;
  for (const auto& [name, value] : model.settings) {
    if (name != "epochs" && name != "keep-order") options.settings.try_emplace(name, value);
  }
}

}  // namespace lamella
