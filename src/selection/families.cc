#include "selection/families.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "lamella/selection/cross_validate.h"
#include "pipeline/model/registry.h"
#include "selection/folds.h"

namespace lamella {
namespace {

constexpr std::size_t kMostCells = 10'000;

std::vector<std::string> LearnersFor(const TrainOptions& training, const TuneOptions& options) {
  if (!options.learners.empty()) return options.learners;
  if (!training.series.sequence.empty()) return {"gru"};
  if (training.settings.contains("net") || !training.columns.slopes.empty()) return {"mlp"};
  std::vector<std::string> learners = {"mlp", "svm", "logistic", "linear-svm"};
  std::erase_if(learners, [&](const std::string& learner) {
    return !std::ranges::all_of(options.grid, [&](const TuneOptions::Axis& axis) {
      return HasOption(learner, training.settings, axis.option);
    });
  });
  if (learners.empty()) {
    Fail<UsageError>(
        "none of mlp, svm, logistic and linear-svm has all the options in --grid; name one in "
        "--learner");
  }
  return learners;
}

// Such as gamma beside the linear kernel. Any other fault shows when the cell is tried.
void DropIdleOptions(const TrainOptions& training, Settings& cell) {
  for (bool dropped = true; std::exchange(dropped, false);) {
    Settings all = cell;
    all.insert(training.settings.begin(), training.settings.end());
    try {
      MakeLearner(training.learner, all, training.kernel);
    } catch (const UsageError& error) {
      const auto* idle = dynamic_cast<const InapplicableOption*>(&error);
      dropped = idle != nullptr && cell.erase(std::string(idle->option())) > 0;
    }
  }
}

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
  for (Settings& cell : cells) DropIdleOptions(training, cell);
  return cells;
}

// A cell whose options are at odds with one another just fails as a trial, but a bad value is a
// wrong call.
void CheckValues(const TrainOptions& training, std::span<const TuneOptions::Axis> grid) {
  const std::unique_ptr<Learner> learner =
      MakeLearner(training.learner, training.settings, training.kernel);
  for (const Option& option : learner->Declare()) {
    const auto axis = std::ranges::find(grid, option.name, &TuneOptions::Axis::option);
    if (axis != grid.end()) std::ranges::for_each(axis->values, option.set);
  }
}

void Describe(Family& family) {
  const Control none;
  const Job job(family.options, none);
  family.traits = job.traits;
  family.space = job.learner->Space();
  std::erase_if(family.space.dimensions, [&](const SearchDimension& dimension) {
    return family.options.settings.contains(dimension.option);
  });
}

}  // namespace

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
  if (!training.time_limit) {
    Fail<UsageError>("say how long the search may take, in --time-limit SECONDS");
  }
  Validate(TrainOptions(training).Declare());
  CheckFolds(options.folds, training);
  const std::vector<std::string> learners = LearnersFor(training, options);
  if (std::set(learners.begin(), learners.end()).size() < learners.size()) {
    Fail<UsageError>("name each learner once");
  }
  for (const TuneOptions::Axis& axis : options.grid) {
    const auto has_it = [&](const std::string& learner) {
      return HasOption(learner, training.settings, axis.option);
    };
    if (std::ranges::any_of(learners, has_it)) continue;
    Fail<UsageError>("--grid names {}, which is no option of {}", Quoted(axis.option),
                     QuotedList(learners));
  }

  if (!options.cells.empty() && (learners.size() > 1 || !options.grid.empty())) {
    Fail<UsageError>("a list of cells is for one learner, and no grid");
  }

  TrainOptions common = ForOneFit(training);
  common.validation = std::monostate();
  common.threshold_for.reset();  // the search has rows of its own for that
  std::vector<Family> families;
  for (TrainOptions& own : ForEachLearner(common, learners)) {
    Family& family = families.emplace_back(std::move(own));
    Describe(family);
    if (!family.traits.IsSupervised()) {
      Fail<UsageError>("a search needs a target, which --one-class and --autoencode lack");
    }
    if (family.traits.TakesKernelMatrix() && learners.size() > 1) {
      Fail<UsageError>("--kernel precomputed goes with --learner svm");
    }
    family.cells = options.cells;
    if (options.grid.empty()) continue;
    CheckValues(family.options, options.grid);
    family.cells = CellsOf(family.options, options.grid);
  }
  return families;
}

std::vector<Family> SuitedToTargets(std::vector<Family> families, const Labelled& data,
                                    const TrainOptions& training, const TuneOptions& options) {
  const std::size_t quantities = data.quantities().size();
  const bool classes = quantities < data.targets.size();
  if (options.learners.empty() && families.size() > 1) {
    std::erase_if(families, [&](const Family& family) {
      return (quantities > 0 && family.traits.targets == AcceptedTargets::kClasses) ||
             (classes && !family.traits.probabilities && family.space.for_probabilities.empty());
    });
  }
  if (families.empty()) {
    Fail<UsageError>("no learner suits both these targets and --grid; name one in --learner");
  }
  const bool wanted =
      families.size() > 1 || training.threshold_for || options.metric == Metric::kLogLoss;
  for (Family& family : families) {
    const Control none;
    RequireLearnable(Job(family.options, none), data.targets);
    if (!classes || !wanted || family.traits.probabilities) continue;
    family.options.settings.insert(family.space.for_probabilities.begin(),
                                   family.space.for_probabilities.end());
    Describe(family);
  }
  const auto is_binary = [](const TargetEncoder& target) { return target.classes.size() == 2; };
  const auto has_probabilities = [](const Family& family) { return family.traits.probabilities; };
  if (training.threshold_for && !(std::ranges::any_of(data.targets, is_binary) &&
                                  std::ranges::all_of(families, has_probabilities))) {
    Fail<UsageError>(
        "--threshold-for needs a target with two classes, and learners with probabilities");
  }
  return families;
}

}  // namespace lamella
