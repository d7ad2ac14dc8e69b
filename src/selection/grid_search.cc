#include <algorithm>
#include <limits>

#include "base/append.h"
#include "pipeline/train/parallel_fits.h"
#include "selection/search.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestSurvivors = 4;

// Keeps the half of the trials with the lower loss on the first `folds` folds, and any that tie.
void KeepBetterHalf(const Study& study, std::vector<std::size_t>& survivors, std::size_t folds) {
  if (survivors.size() <= kFewestSurvivors) return;
  const auto loss_of = [&](std::size_t i) { return study.trials[i].Loss(folds); };
  std::vector<double> losses(survivors.size());
  std::ranges::transform(survivors, losses.begin(), loss_of);
  std::ranges::sort(losses);
  const double cutoff = losses[std::max(kFewestSurvivors, (survivors.size() + 1) / 2) - 1];
  std::erase_if(survivors, [&](std::size_t i) { return loss_of(i) > cutoff; });
}

// The time at which the search must end, to leave enough for the final fits of the best cell so
// far. `budget` is the number of seconds with which the search began.
double GridDeadline(Study& study, const CostModel& costs, double budget) {
  const std::lock_guard lock(study.mutex);
  const auto loss_of = [](const TrialState& trial) {
    return trial.folds_done() > 0 ? trial.Loss(1) : std::numeric_limits<double>::infinity();
  };
  const auto best = std::ranges::min_element(study.trials, {}, loss_of);
  const Blend alone{{{static_cast<std::size_t>(best - study.trials.begin()), 1}}};
  const double needed =
      best->folds_done() > 0 ? 1.5 * costs.Total(alone, CostModel::kEnoughMembers / 2) : budget;
  return *study.context().time_limit -
         std::clamp(needed, 0.03 * budget, kShareForFinalFits * budget);
}

}  // namespace

std::size_t SearchGrid(Study& study, const CostModel& costs, bool prunes) {
  const double budget = std::max(*study.context().TimeLeft(), 0.0);
  std::vector<std::size_t> survivors;
  for (std::size_t family = 0; family < study.families.size(); ++family) {
    for (const Settings& cell : study.families[family].cells) {
      const std::size_t trial = study.Add(family, cell);
      if (std::ranges::count(survivors, trial) == 0) survivors.push_back(trial);
    }
  }
  for (std::size_t first = 0, end = 0; first < study.folds(); first = end) {
    end = prunes && survivors.size() > kFewestSurvivors ? first + 1 : study.folds();
    std::vector<TrialBatch> batches;
    for (std::size_t fold = first; fold < end; ++fold) {
      std::vector<std::size_t> due = survivors;
      std::erase_if(due, [&](std::size_t i) {
        return study.trials[i].results[fold] || study.trials[i].failed();
      });
      Append(batches, study.BatchesOf(std::move(due), fold));
    }
    ParallelFits(
        study.context().pool, study.workers(), batches.size(),
        [&](std::size_t i, const Control& control) {
          study.Run(batches[i], std::numeric_limits<double>::infinity(),
                    GridDeadline(study, costs, budget), control);
        },
        [&] { return study.SearchProgress(); });
    std::erase_if(survivors, [&](std::size_t i) { return study.trials[i].failed(); });
    std::size_t common = end;
    for (const std::size_t i : survivors) common = std::min(common, study.trials[i].folds_done());
    if (common < end) return std::max<std::size_t>(common, 1);
    KeepBetterHalf(study, survivors, end);
  }
  return study.folds();
}

}  // namespace lamella
