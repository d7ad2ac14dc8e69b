#include "selection/blend.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/append.h"

namespace lamella {
namespace {

constexpr std::size_t kFinalistsPerFamily = 8;
// Trials use the smallest ensembles, so averaging any two helps, but by more than it will at full
// size. This limit keeps such pairs from crowding out the other families.
constexpr std::size_t kMostPartsPerFamily = 3;
constexpr std::size_t kGreedyRounds = 12;
constexpr double kFewestMembers = 4;

// Gives `share` of the weight to a trial, which may already be in the blend.
Blend WithTrial(const Blend& blend, std::size_t trial, const Predicted& predicted, double share) {
  Blend more{blend.parts, blend.folds};
  for (Blend::Part& part : more.parts) part.share *= 1 - share;
  const auto own = std::ranges::find(more.parts, trial, &Blend::Part::trial);
  (own != more.parts.end() ? *own : more.parts.emplace_back(trial, 0)).share += share;
  AddWeighted(more.predicted, predicted, share);
  if (!blend.parts.empty()) AddWeighted(more.predicted, blend.predicted, 1 - share);
  return more;
}

}  // namespace

// A kernel machine's time grows with the square of the rows, and any other's in proportion.
double CostModel::OneWorker(const TrialState& trial, std::size_t rows) const {
  const TrainPlan& plan = study_.PlanOf(trial);
  double sum = 0;
  for (std::size_t fold = 0; fold < trial.folds_done(); ++fold) {
    const double growth =
        static_cast<double>(rows) / static_cast<double>(study_.split(fold).training.size());
    sum += trial.results[fold]->seconds *
           std::pow(growth, study_.families[trial.family].space.rows_exponent);
  }
  return sum / static_cast<double>(trial.folds_done()) *
         static_cast<double>(plan.options().restarts);
}

// The members of an ensemble keep all the threads busy, which a single fit does not.
double CostModel::FinalFit(const TrialState& trial) const {
  const double seconds = OneWorker(trial, rows_);
  if (!study_.PlanOf(trial).traits().resizable) return seconds;
  return seconds / static_cast<double>(trial.results[0]->members * study_.workers());
}

double CostModel::Total(const Blend& blend, double members) const {
  const std::size_t searched_rows = study_.data().rows.size();
  double final_fits = 0;
  double validation_sum = 0;  // the fits for validation run side by side
  double validation_longest = 0;
  for (const auto& [index, share] : blend.parts) {
    const TrialState& trial = study_.trials[index];
    const bool resizable = study_.PlanOf(trial).traits().resizable;
    final_fits += FinalFit(trial) * (resizable ? std::max(kFewestMembers, share * members) : 1);
    const double seconds = rows_ > searched_rows ? OneWorker(trial, searched_rows) : 0;
    validation_sum += seconds;
    validation_longest = std::max(validation_longest, seconds);
  }
  return final_fits +
         std::max(validation_longest, validation_sum / static_cast<double>(study_.workers()));
}

Blend BlendOf(const Study& study, std::size_t folds, const CostModel& costs, double seconds) {
  if (folds == 0) return {};
  std::vector<std::size_t> finalists = study.Ranking(folds);
  std::vector<std::size_t> counts(study.families.size());
  std::erase_if(finalists, [&](std::size_t i) {
    return ++counts[study.trials[i].family] > kFinalistsPerFamily;
  });
  const SelectionMetric metric = study.MetricFor(study.RowsOf(folds));
  const std::vector<TargetInfo> targets = study.data().DescribeTargets();
  const std::vector<Predicted> predictions = Mapped(
      finalists, [&](std::size_t i) { return Study::PredictionsOf(study.trials[i], folds); });

  const bool averages = study.families.size() > 1 &&
                        (study.all_have_probabilities() || !study.data().HasClassTarget());
  Blend last{.folds = folds};
  Blend best{.loss = std::numeric_limits<double>::infinity()};
  for (std::size_t round = 1; round <= (averages ? kGreedyRounds : 1); ++round) {
    std::optional<Blend> next;
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      Blend more = WithTrial(last, finalists[i], predictions[i], 1 / static_cast<double>(round));
      const bool grows = round > 1 && more.parts.size() > last.parts.size();
      const std::size_t of_family = std::ranges::count(
          more.parts, study.trials[finalists[i]].family,
          [&](const Blend::Part& part) { return study.trials[part.trial].family; });
      if (grows && (of_family > kMostPartsPerFamily || costs.Total(more, 0) > seconds)) continue;
      ChooseLabels(targets, more.predicted);
      more.loss = metric.Loss(more.predicted);
      if (!next || more.loss < next->loss) next = std::move(more);
    }
    if (!next) return {};
    last = std::move(*next);
    if (last.loss < best.loss) best = last;
  }
  std::ranges::stable_sort(best.parts, std::greater(), &Blend::Part::share);
  return best;
}

}  // namespace lamella
