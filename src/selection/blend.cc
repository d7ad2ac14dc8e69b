#include "selection/blend.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace lamella {
namespace {

constexpr std::size_t kOfEachFamily = 8;  // that are tried
// An ensemble was tried at its smallest, so any two gain from being mixed, but less than it seems.
constexpr std::size_t kMostPartsOfFamily = 3;
constexpr std::size_t kRounds = 12;

// The best first.
std::vector<std::size_t> Finalists(const Race& race, std::size_t folds) {
  std::vector<std::size_t> finalists;
  for (std::size_t i = 0; i < race.runners.size(); ++i) {
    if (race.runners[i].fault.empty() && race.runners[i].done() >= folds) finalists.push_back(i);
  }
  std::ranges::stable_sort(finalists, {},
                           [&](std::size_t i) { return race.runners[i].Loss(folds); });
  std::vector<std::size_t> counts(race.families.size());
  std::erase_if(finalists,
                [&](std::size_t i) { return ++counts[race.runners[i].family] > kOfEachFamily; });
  return finalists;
}

// With this share for one more runner, or for more of one that it has.
Blend With(const Blend& blend, std::size_t runner, const Predicted& predicted, double share) {
  Blend more{blend.parts, blend.folds};
  for (Blend::Part& part : more.parts) part.share *= 1 - share;
  const auto own = std::ranges::find(more.parts, runner, &Blend::Part::runner);
  (own != more.parts.end() ? *own : more.parts.emplace_back(runner, 0)).share += share;
  AddShare(more.predicted, predicted, share);
  if (!blend.parts.empty()) AddShare(more.predicted, blend.predicted, 1 - share);
  return more;
}

}  // namespace

double Forecast::LapOn(const Runner& runner, std::size_t rows) const {
  const Family& family = race_.families[runner.family];
  double sum = 0;
  for (std::size_t fold = 0; fold < runner.done(); ++fold) {
    const double growth =
        static_cast<double>(rows) / static_cast<double>(race_.split(fold).training.size());
    sum += runner.laps[fold]->seconds * std::pow(growth, family.space.rows_exponent);
  }
  return sum / static_cast<double>(runner.done()) * static_cast<double>(family.options.restarts);
}

// Members keep all the threads busy, which one fit does not.
double Forecast::Last(const Runner& runner) const {
  if (!race_.families[runner.family].traits.resizable) return LapOn(runner, rows_);
  return LapOn(runner, rows_) / static_cast<double>(runner.laps[0]->members * race_.lanes());
}

double Forecast::Rehearsal(const Blend& blend) const {
  double sum = 0;
  double longest = 0;
  for (const Blend::Part& part : blend.parts) {
    const double seconds = LapOn(race_.runners[part.runner], race_.data().rows.size());
    sum += seconds;
    longest = std::max(longest, seconds);
  }
  return rows_ > race_.data().rows.size()
             ? std::max(longest, sum / static_cast<double>(race_.lanes()))
             : 0;
}

double Forecast::All(const Blend& blend, double members) const {
  double seconds = Rehearsal(blend);
  for (const auto& [index, share] : blend.parts) {
    const Runner& runner = race_.runners[index];
    const bool sizes_itself = race_.families[runner.family].traits.resizable;
    seconds += Last(runner) * (sizes_itself ? std::max(kFewestMembers, share * members) : 1);
  }
  return seconds;
}

Blend BlendOf(const Race& race, std::size_t folds, const Forecast& forecast, double seconds) {
  if (folds == 0) return {};
  const std::vector<std::size_t> finalists = Finalists(race, folds);
  const SelectionMetric judge = race.SelectionMetricFor(race.RowsOf(folds));
  const std::vector<TargetInfo> targets = race.data().Describe();
  std::vector<Predicted> predictions(finalists.size());
  std::ranges::transform(finalists, predictions.begin(),
                         [&](std::size_t i) { return race.PredictionsOf(race.runners[i], folds); });

  const bool mixes = race.families.size() > 1 &&
                     (race.probabilities() || race.data().quantities().size() == targets.size());
  Blend last{.folds = folds};
  Blend best{.loss = std::numeric_limits<double>::infinity()};
  for (std::size_t round = 1; round <= (mixes ? kRounds : 1); ++round) {
    std::optional<Blend> next;
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      Blend more = With(last, finalists[i], predictions[i], 1 / static_cast<double>(round));
      const bool grows = round > 1 && more.parts.size() > last.parts.size();
      const auto kin = std::ranges::count(
          more.parts, race.runners[finalists[i]].family,
          [&](const Blend::Part& part) { return race.runners[part.runner].family; });
      if (grows && (std::cmp_greater(kin, kMostPartsOfFamily) || forecast.All(more, 0) > seconds)) {
        continue;
      }
      ChooseLabels(targets, more.predicted);
      more.loss = judge.Loss(more.predicted);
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
