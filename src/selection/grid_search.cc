#include <algorithm>
#include <limits>

#include "pipeline/train/parallel_fits.h"
#include "selection/search.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestKept = 4;

// The better half on so many folds, with any that tie.
void KeepBetterHalf(const Race& race, std::vector<std::size_t>& field, std::size_t folds) {
  if (field.size() <= kFewestKept) return;
  const auto loss_of = [&](std::size_t i) { return race.runners[i].Loss(folds); };
  std::vector<double> losses(field.size());
  std::ranges::transform(field, losses.begin(), loss_of);
  std::ranges::sort(losses);
  const double bar = losses[std::max(kFewestKept, (field.size() + 1) / 2) - 1];
  std::erase_if(field, [&](std::size_t i) { return loss_of(i) > bar; });
}

// The job's time at which the search must end, by what the best cell so far will need.
double DeadlineOf(Race& race, const Forecast& forecast, double span) {
  const std::lock_guard lock(race.mutex);
  const auto loss_of = [](const Runner& runner) {
    return runner.done() > 0 ? runner.Loss(1) : std::numeric_limits<double>::infinity();
  };
  const auto best = std::ranges::min_element(race.runners, {}, loss_of);
  const Blend alone{{{static_cast<std::size_t>(best - race.runners.begin()), 1}}};
  const double needed =
      best->done() > 0 ? 1.5 * forecast.All(alone, Forecast::kMembersEnough / 2) : span;
  return *race.job().options.time_limit - std::clamp(needed, 0.03 * span, kShareForLastFits * span);
}

}  // namespace

std::size_t SearchGrid(Race& race, const Forecast& forecast, bool drops) {
  const double span = std::max(*race.job().TimeLeft(), 0.0);
  std::vector<std::size_t> field;
  for (std::size_t family = 0; family < race.families.size(); ++family) {
    for (const Settings& cell : race.families[family].cells) {
      const std::size_t runner = race.Enter(family, cell);
      if (std::ranges::count(field, runner) == 0) field.push_back(runner);
    }
  }
  for (std::size_t first = 0, end = 0; first < race.folds(); first = end) {
    end = drops && field.size() > kFewestKept ? first + 1 : race.folds();
    std::vector<Heat> heats;
    for (std::size_t fold = first; fold < end; ++fold) {
      std::vector<std::size_t> due = field;
      std::erase_if(due, [&](std::size_t i) {
        return race.runners[i].laps[fold] || !race.runners[i].fault.empty();
      });
      Append(heats, race.HeatsOf(std::move(due), fold));
    }
    ParallelFits(
        race.job().pool, race.lanes(), heats.size(),
        [&](std::size_t i, const Control& control) {
          race.Run(heats[i], std::numeric_limits<double>::infinity(),
                   DeadlineOf(race, forecast, span), control);
        },
        [&] { return race.Describe(); });
    std::erase_if(field, [&](std::size_t i) { return !race.runners[i].fault.empty(); });
    std::size_t common = end;
    for (const std::size_t i : field) common = std::min(common, race.runners[i].done());
    if (common < end) return std::max<std::size_t>(common, 1);
    KeepBetterHalf(race, field, end);
  }
  return race.folds();
}

}  // namespace lamella
