#include "selection/families.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "lamella/selection/cross_validate.h"
#include "learner/regression_loss.h"
#include "pipeline/model/registry.h"
#include "pipeline/train/decision_rule.h"
#include "selection/folds.h"

namespace lamella {
namespace {

constexpr std::size_t kMostCells = 10'000;

std::vector<std::string> LearnersFor(const TrainOptions& training, const TuneOptions& options) {
  if (!options.learners.empty()) return options.learners;
  if (!training.series.sequence.empty()) return {"gru"};
  if (training.settings.contains("net") || !training.columns.slopes.empty()) return {"mlp"};
  std::vector<std::string> learners = {"mlp", "svm", "logistic", "linear-svm"};
  // A loss, a distribution or a constraint says what the model must be, so every part must have it.
  const auto loss = training.settings.find("loss");
  const bool has_loss = loss != training.settings.end() &&
                        std::ranges::count(kRegressionLossNames, loss->second,
                                           &decltype(kRegressionLossNames)::value_type::first) > 0;
  if (has_loss) learners = {"mlp", "linear-svm"};
  if (!training.monotone.empty()) std::erase(learners, "svm");
  if (training.settings.contains("distribution")) learners = {"mlp"};
  std::erase_if(learners, [&](const std::string& learner) {
    return !std::ranges::all_of(options.grid, [&](const TuneOptions::Axis& axis) {
      return HasOption(learner, training.settings, axis.option);
    });
  });
  RefuseIf(learners.empty(),
           "none of mlp, svm, logistic and linear-svm has all the options in --grid; name one in "
           "--learner");
  return learners;
}

// Removes the options that do not apply in this cell, such as gamma with the linear kernel. Any
// other error shows when the cell is tried.
void DropInapplicable(const TrainOptions& training, Settings& cell) {
  for (bool dropped = true; std::exchange(dropped, false);) {
    Settings all = cell;
    all.insert(training.settings.begin(), training.settings.end());
    try {
      MakeLearner(training.learner, all, training.kernel);
    } catch (const UsageError& error) {
      const auto* inapplicable = dynamic_cast<const InapplicableOption*>(&error);
      dropped = inapplicable != nullptr && cell.erase(std::string(inapplicable->option())) > 0;
    }
  }
}

// Every combination of the values of those axes that are options of this learner.
std::vector<Settings> CellsOf(const TrainOptions& training,
                              std::span<const TuneOptions::Axis> grid) {
  std::vector<Settings> cells(1);
  for (const auto& [option, values] : grid) {
    if (!HasOption(training.learner, training.settings, option)) continue;
    if (training.settings.contains(option) || cells[0].contains(option) || values.empty()) {
      Fail<UsageError>("give the values of {} once, in --grid or as an option", Quoted(option));
    }
    if (cells.size() * values.size() > kMostCells) {
      Fail<UsageError>("--grid may have {} combinations", kMostCells);
    }
    std::vector<Settings> more;
    for (const Settings& cell : cells) {
      for (const std::string& value : values) more.emplace_back(cell)[option] = value;
    }
    cells = std::move(more);
  }
  for (Settings& cell : cells) DropInapplicable(training, cell);
  return cells;
}

// A value that is out of range is a wrong call. A cell whose options merely conflict with one
// another fails later, as a trial.
void CheckGridValues(const TrainOptions& training, std::span<const TuneOptions::Axis> grid) {
  const std::unique_ptr<Learner> learner =
      MakeLearner(training.learner, training.settings, training.kernel);
  for (const Option& option : learner->Declare()) {
    const auto axis = std::ranges::find(grid, option.name, &TuneOptions::Axis::option);
    if (axis != grid.end()) std::ranges::for_each(axis->values, option.set);
  }
}

}  // namespace

Family::Family(TrainOptions options) : plan(std::move(options)), space(plan.learner().Space()) {
  for (SearchDimension& dimension : space.dimensions) {
    if (dimension.option != "activation" || plan.options().monotone.empty()) continue;
    std::erase(dimension.choices, "silu");  // it is not monotone
  }
  std::erase_if(space.dimensions, [&](const SearchDimension& dimension) {
    return plan.options().settings.contains(dimension.option) || dimension.choices.size() == 1;
  });
}

Settings RangesOfLearner(std::string_view name, const Settings& settings) {
  Settings ranges;
  for (const SearchDimension& dimension :
       MakeLearner(name, settings, nullptr)->Space().dimensions) {
    ranges[dimension.option] =
        dimension.choices.empty()
            ? fmt::format("{} to {} times the default", dimension.low, dimension.high)
            : fmt::to_string(fmt::join(dimension.choices, ", "));
  }
  return ranges;
}

std::vector<Family> FamiliesFor(const TrainOptions& training, const TuneOptions& options) {
  RefuseIf(!training.time_limit, "say how many seconds the search may take, in --time-limit");
  Validate(TrainOptions(training).Declare());
  CheckFolds(options.folds, training);
  const std::vector<std::string> learners = LearnersFor(training, options);
  RefuseIf(std::set(learners.begin(), learners.end()).size() < learners.size(),
           "name each learner once");
  for (const TuneOptions::Axis& axis : options.grid) {
    const auto has_it = [&](const std::string& learner) {
      return HasOption(learner, training.settings, axis.option);
    };
    if (std::ranges::any_of(learners, has_it)) continue;
    Fail<UsageError>("--grid names {}, which is no option of {}", Quoted(axis.option),
                     QuotedList(learners));
  }

  RefuseIf(!options.cells.empty() && (learners.size() > 1 || !options.grid.empty()),
           "a list of cells is for one learner, and no grid");

  // The search holds out rows and tunes the threshold itself.
  TrainOptions common = WithoutFiles(training);
  common.validation = std::monostate();
  common.threshold_for.reset();
  std::vector<Family> families;
  for (const TrainOptions& own : ForEachLearner(common, learners)) {
    Family& family = families.emplace_back(own);
    RefuseIf(!family.plan.traits().IsSupervised(),
             "a search needs a target, which --one-class and --autoencode lack");
    RefuseIf(family.plan.traits().TakesKernelMatrix() && learners.size() > 1,
             "--kernel precomputed goes with --learner svm");
    family.cells = options.cells;
    if (options.grid.empty()) continue;
    CheckGridValues(own, options.grid);
    family.cells = CellsOf(own, options.grid);
  }
  return families;
}

std::vector<Family> SuitedToTargets(std::vector<Family> families, const Dataset& data,
                                    const TrainOptions& training, const TuneOptions& options) {
  const auto any_target_has = [&](std::size_t classes) {
    return std::ranges::any_of(data.targets, [&](const TargetEncoder& target) {
      return target.classes.size() == classes;
    });
  };
  const auto has_probabilities = [](const Family& family) {
    return family.plan.traits().probabilities;
  };
  if (options.learners.empty() && families.size() > 1) {
    std::erase_if(families, [&](const Family& family) {
      return (any_target_has(0) && family.plan.traits().targets == AcceptedTargets::kClasses) ||
             (data.HasClassTarget() && !has_probabilities(family) &&
              family.space.for_probabilities.empty());
    });
  }
  RefuseIf(families.empty(),
           "no learner suits both these targets and --grid; name one in --learner");
  const bool needs_probabilities =
      data.HasClassTarget() && (families.size() > 1 || training.threshold_for ||
                                HasDecisionRule(training) || options.metric == Metric::kLogLoss);
  for (Family& family : families) {
    family.plan.RequireLearnable(data.targets);
    if (!needs_probabilities || has_probabilities(family)) continue;
    TrainOptions own = family.plan.options();
    own.settings.merge(family.space.for_probabilities);
    Family with_probabilities(std::move(own));
    with_probabilities.cells = std::move(family.cells);
    family = std::move(with_probabilities);
  }
  RefuseIf(training.threshold_for &&
               !(any_target_has(2) && std::ranges::all_of(families, has_probabilities)),
           "--threshold-for needs a target with two classes, and learners with probabilities");
  return families;
}

}  // namespace lamella
