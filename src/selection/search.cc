#include "selection/search.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <numeric>
#include <set>
#include <thread>

#include "base/append.h"
#include "pipeline/train/parallel_fits.h"
#include "selection/sampler.h"

namespace lamella {
namespace {

constexpr std::size_t kMostTrials = 3000;
constexpr std::size_t kParents = 5;     // new settings derive from this many of the best trials
constexpr std::size_t kMostDraws = 40;  // in looking for a new trial that fits the time left
constexpr std::size_t kFewestSurvivors = 4;

// Keeps the half of the trials with the lower loss on the first `folds` folds, and any that tie.
void KeepBetterHalf(const Study& study, std::vector<std::size_t>& survivors, std::size_t folds) {
  if (survivors.size() <= kFewestSurvivors) return;
  const auto loss_of = [&](std::size_t i) { return study.trials[i].Loss(folds); };
  std::vector<double> losses = Mapped(survivors, loss_of);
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

// Asynchronous successive halving: each worker takes a batch of trials whenever it falls free. All
// methods but Run and Work are called under the study's mutex. Trial i, for each family i, has that
// family's defaults.
class RangeSearch {
 public:
  RangeSearch(Study& study, const CostModel& costs, bool prunes)
      : study_(study),
        context_(study.context()),
        costs_(costs),
        prunes_(prunes),
        budget_(std::max(*context_.TimeLeft(), 0.01)),
        // One trial may take a third of the time, over all its folds.
        most_per_fit_(budget_ / 3 / static_cast<double>(study.folds())),
        deadline_(*context_.time_limit - kShareForFinalFits * budget_),
        spent_(study.families.size()),
        shares_(study.families.size()),
        varied_(study.families.size()) {
    for (std::size_t family = 0; family < study.families.size(); ++family) study.Add(family, {});
    for (const TrialState& trial : study.trials) spent_[trial.family] += trial.Seconds();
    shares_[0] = 1;
  }

  std::size_t Run() {
    ParallelFits(
        context_.pool, study_.workers(), study_.workers(),
        [&](std::size_t, const Control& control) { Work(control); },
        [&] { return study_.SearchProgress(); });
    return MostFoldsDone();
  }

 private:
  void Work(const Control& control) {
    while (!control.Cancelled()) {
      std::unique_lock lock(study_.mutex);
      ReallocateTime();
      const std::optional<TrialBatch> batch = NextBatch();
      if (!batch && (running_.empty() || TimeLeft() <= 0)) return;
      if (!batch) {
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        continue;
      }
      const std::size_t family = study_.trials[batch->trials[0]].family;
      const double expected = ExpectedSeconds(study_.trials[batch->trials[0]]);
      const double deadline = deadline_;
      spent_[family] += expected;
      for (const std::size_t trial : batch->trials) running_.emplace(trial, batch->fold);
      lock.unlock();

      const Stopwatch clock;
      study_.Run(*batch, most_per_fit_, deadline, control);
      lock.lock();
      spent_[family] += clock.Seconds() - expected;
      for (const std::size_t trial : batch->trials) running_.erase({trial, batch->fold});
    }
  }

  [[nodiscard]] double TimeLeft() const { return deadline_ - context_.clock.Seconds(); }

  [[nodiscard]] std::size_t MostFoldsDone() const {
    std::size_t most = 0;
    for (const TrialState& trial : study_.trials) {
      most = std::max(most, trial.failed() ? 0 : trial.folds_done());
    }
    return most;
  }

  // Blends the trials so far, to update each family's share and the deadline. It runs rarely enough
  // to take at most a fiftieth of the time.
  void ReallocateTime() {
    const double start = context_.clock.Seconds();
    const TrialState& first = study_.trials[0];
    if (start < reallocate_at_ || (first.folds_done() < study_.folds() && !first.failed())) return;
    const Blend blend = BlendOf(study_, MostFoldsDone(), costs_, kShareForFinalFits * budget_);
    const double taken = context_.clock.Seconds() - start;
    reallocate_at_ = start + std::max(budget_ / 200, 50 * taken);
    if (blend.parts.empty()) return;
    std::ranges::fill(shares_, 0);
    for (const auto& [trial, share] : blend.parts) shares_[study_.trials[trial].family] += share;
    const double needed =
        1.1 * costs_.Total(blend, CostModel::kEnoughMembers) + 2 * taken + 0.03 * budget_;
    deadline_ = *context_.time_limit - std::min(needed, kShareForFinalFits * budget_);
  }

  // Both estimate the duration of one fold.
  [[nodiscard]] double ExpectedSeconds(const TrialState& trial) const {
    if (trial.folds_done() > 0) return trial.results[0]->seconds;
    return ExpectedSeconds(trial.family, trial.settings);
  }
  [[nodiscard]] double ExpectedSeconds(std::size_t family, const Settings& settings) const {
    const std::optional<FoldResult>& baseline = study_.trials[family].results[0];
    if (!baseline) return 0;
    return baseline->seconds *
           RelativeCost(study_.families[family].space, study_.defaults[family], settings);
  }

  [[nodiscard]] bool IsDue(std::size_t index, std::size_t fold) const {
    const TrialState& trial = study_.trials[index];
    return !trial.failed() && !trial.results[fold] && !running_.contains({index, fold});
  }

  std::optional<TrialBatch> NextBatch() {
    if (TimeLeft() <= 0) return std::nullopt;
    for (std::size_t fold = 0; fold < study_.folds(); ++fold) {
      if (IsDue(0, fold)) return TrialBatch{{0}, fold};
    }
    for (std::size_t family = 1; family < study_.families.size(); ++family) {
      if (IsDue(family, 0)) return TrialBatch{{family}, 0};
    }
    // The first family gets extra time because it is the likeliest to gain. Every other gets a
    // little, in case only its defaults are poor.
    const auto allowance = [&](std::size_t family) {
      return shares_[family] + (family == 0 ? 0.6 : 0.07);
    };
    std::vector<std::size_t> families(study_.families.size());
    std::iota(families.begin(), families.end(), 0);
    std::ranges::sort(families, {},
                      [&](std::size_t family) { return spent_[family] / allowance(family); });
    const std::size_t leader = std::ranges::max_element(shares_) - shares_.begin();
    for (const std::size_t family : families) {
      std::optional<TrialBatch> batch = Promote(family);
      if (!batch) batch = AddTrials(family);
      if (batch) return batch;
      // Once the leading family has nothing to try, the final fits have more use for the time.
      if (family == leader && running_.empty()) break;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<std::size_t> Ranking(std::size_t family, std::size_t folds) const {
    std::vector<std::size_t> ranking = study_.Ranking(folds);
    std::erase_if(ranking, [&](std::size_t i) { return study_.trials[i].family != family; });
    return ranking;
  }

  // Finds trials that have earned their next fold. The best third are promoted from the first fold,
  // and the best three quarters from each later one.
  [[nodiscard]] std::optional<TrialBatch> Promote(std::size_t family) const {
    for (std::size_t fold = study_.folds() - 1; fold > 0; --fold) {
      std::vector<std::size_t> best = Ranking(family, fold);
      if (prunes_) best.resize(fold == 1 ? (best.size() + 2) / 3 : (3 * best.size() + 3) / 4);
      const auto folds_left = static_cast<double>(study_.folds() - fold);
      std::erase_if(best, [&](std::size_t i) {
        return !IsDue(i, fold) || ExpectedSeconds(study_.trials[i]) * folds_left > TimeLeft();
      });
      for (TrialBatch& batch : study_.BatchesOf(best, fold)) {
        if (std::ranges::count(batch.trials, best[0]) > 0) return std::move(batch);
      }
    }
    return std::nullopt;
  }

  // Adds new trials: at first by varying each option alone, and then by an evolutionary draw.
  std::optional<TrialBatch> AddTrials(std::size_t index) {
    const std::optional<FoldResult>& baseline = study_.trials[index].results[0];
    if (!baseline || baseline->truncated || study_.trials.size() >= kMostTrials) {
      return std::nullopt;
    }
    const Family& family = study_.families[index];
    const SettingsSampler sampler(family, study_.defaults[index]);
    std::vector<std::size_t> parents = Ranking(index, study_.folds());
    if (parents.size() < 2 * kParents) parents = Ranking(index, 1);
    Random random(family.plan.seed(), Purpose::kSearch, study_.trials.size());
    const auto parent = [&] {
      const std::size_t rank = random.Below(1 + random.Below(std::min(kParents, parents.size())));
      return study_.trials[parents[rank]].settings;
    };
    const auto draw = [&] {
      const double way = parents.empty() ? 0 : random.Uniform();
      if (way < 0.2) return sampler.Sample(random);
      const Settings one = parent();
      return way < 0.6 ? sampler.Mutate(one, random) : sampler.Crossover(one, parent());
    };
    for (std::size_t i = 0; i < kMostDraws; ++i) {
      std::size_t& varied = varied_[index];
      std::vector<Settings> candidates =
          varied < sampler.dimensions()
              ? sampler.VaryOne(varied++, std::max(0.85 * most_per_fit_ / baseline->seconds, 1.0))
              : draw();
      std::erase_if(candidates, [&](const Settings& settings) {
        const double seconds = ExpectedSeconds(index, settings);
        return study_.Has(index, settings) || seconds > most_per_fit_ ||
               seconds * static_cast<double>(study_.folds()) > TimeLeft();
      });
      if (candidates.empty()) continue;
      TrialBatch batch;
      for (const Settings& own : candidates) batch.trials.push_back(study_.Add(index, own));
      return batch;
    }
    return std::nullopt;
  }

  Study& study_;
  RunContext& context_;
  const CostModel& costs_;
  bool prunes_;
  double budget_;        // the seconds with which the search began
  double most_per_fit_;  // in seconds
  double deadline_;      // on the context's clock, like the next
  double reallocate_at_ = 0;
  std::vector<double> spent_;        // seconds, for each family
  std::vector<double> shares_;       // each family's weight in the latest blend
  std::vector<std::size_t> varied_;  // how many options of each family have been varied alone
  std::set<std::pair<std::size_t, std::size_t>> running_;  // trials and their folds
};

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

std::size_t SearchRanges(Study& study, const CostModel& costs, bool prunes) {
  return RangeSearch(study, costs, prunes).Run();
}

}  // namespace lamella
