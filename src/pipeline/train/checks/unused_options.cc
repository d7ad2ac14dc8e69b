#include "pipeline/train/checks/unused_options.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "pipeline/train/options.h"

namespace lamella {
namespace {

bool HasValue(const Settings& settings, const char* name, std::string_view value) {
  const auto found = settings.find(name);
  return found != settings.end() && found->second == value;
}

}  // namespace

Diagnostics CheckUnusedOptions(const TrainPlan& plan, const ModelInfo& model) {
  Diagnostics notes;
  const auto unused_if = [&](bool unused, std::string_view option, const char* reason) {
    if (unused)
      notes.push_back(Note("unused-option", "--{} had no effect, since {}", option, reason));
  };
  const bool has_text = std::ranges::count(model.columns, ColumnKind::kText, &ColumnInfo::kind) > 0;
  for (const auto& option : ChangedOptions(plan.options().text)) {
    unused_if(!has_text, option.first, "no column was read as text; --text names one");
  }
  unused_if(plan.options().buffer != TrainOptions().buffer && plan.online() == nullptr, "buffer",
            "only an online learner streams its rows");

  // The learner's options as they were given, and as it resolved them for this table.
  const Settings& given = plan.options().settings;
  const Settings& resolved = model.settings;
  const auto turned_on = [&](const char* name) {
    return given.contains(name) && !HasValue(given, name, "0") && !HasValue(given, name, "auto") &&
           !HasValue(given, name, "no");
  };
  const bool has_classes = std::ranges::any_of(
      model.targets, [](const TargetInfo& target) { return !target.classes.empty(); });
  for (const char* name : {"label-smoothing", "calibrate"}) {
    unused_if(turned_on(name) && !has_classes, name, "the target is a regression target");
  }
  unused_if(turned_on("calibrate") && has_classes && model.curves.validation.empty() &&
                !model.curves.training.empty(),
            "calibrate", "no rows were held out; hold some out with --validation");
  unused_if(turned_on("bend") && HasValue(resolved, "embedding", "0"), "bend",
            "the net has no --embedding");
  for (const char* name : {"activation", "dropout"}) {
    unused_if(
        turned_on(name) && HasValue(given, "hidden", "none") && !given.contains("smooth-hidden"),
        name, "the net has no hidden layer");
  }
  return notes;
}

}  // namespace lamella
