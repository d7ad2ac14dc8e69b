#include <algorithm>
#include <chrono>
#include <numeric>
#include <set>
#include <thread>

#include "pipeline/train/parallel_fits.h"
#include "selection/proposals.h"
#include "selection/search.h"

namespace lamella {
namespace {

constexpr std::size_t kMostTrials = 3000;
constexpr std::size_t kParents = 5;
constexpr std::size_t kDraws = 40;  // for a trial that is new, and that there is time for

// Lanes take heats as they fall free, as in asynchronous successive halving. All but Run and Work
// are called under the race's lock.
class RangeSearch {
 public:
  RangeSearch(Race& race, const Forecast& forecast, bool drops)
      : race_(race),
        job_(race.job()),
        forecast_(forecast),
        drops_(drops),
        span_(std::max(*job_.TimeLeft(), 0.01)),
        // One trial may take a third of the time on all its folds.
        most_(span_ / 3 / static_cast<double>(race.folds())),
        deadline_(*job_.options.time_limit - kShareForLastFits * span_),
        spent_(race.families.size()),
        shares_(race.families.size()),
        opened_(race.families.size()) {
    for (std::size_t family = 0; family < race.families.size(); ++family) race.Enter(family, {});
    for (const Runner& runner : race.runners) spent_[runner.family] += runner.Seconds();
    shares_[0] = 1;
  }

  std::size_t Run() {
    ParallelFits(
        job_.pool, race_.lanes(), race_.lanes(),
        [&](std::size_t, const Control& control) { Work(control); },
        [&] { return race_.Describe(); });
    return Depth();
  }

 private:
  void Work(const Control& control) {
    while (!control.Cancelled()) {
      std::unique_lock lock(race_.mutex);
      Reconsider();
      const std::optional<Heat> heat = Next();
      if (!heat && (running_.empty() || TimeLeft() <= 0)) return;
      if (!heat) {
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        continue;
      }
      const std::size_t family = race_.runners[heat->runners[0]].family;
      const double expected = ExpectedSeconds(race_.runners[heat->runners[0]]);
      const double deadline = deadline_;
      spent_[family] += expected;
      for (const std::size_t runner : heat->runners) running_.emplace(runner, heat->fold);
      lock.unlock();

      const Stopwatch clock;
      race_.Run(*heat, most_, deadline, control);
      lock.lock();
      spent_[family] += clock.Seconds() - expected;
      for (const std::size_t runner : heat->runners) running_.erase({runner, heat->fold});
    }
  }

  [[nodiscard]] double TimeLeft() const { return deadline_ - job_.clock.Seconds(); }

  [[nodiscard]] std::size_t Depth() const {
    std::size_t depth = 0;
    for (const Runner& runner : race_.runners) {
      depth = std::max(depth, runner.fault.empty() ? runner.done() : 0);
    }
    return depth;
  }

  // Mixes what there is, to share out the time. That takes at most a fiftieth of it.
  void Reconsider() {
    const double start = job_.clock.Seconds();
    const Runner& first = race_.runners[0];
    if (start < reconsider_at_ || (first.done() < race_.folds() && first.fault.empty())) return;
    const Blend blend = BlendOf(race_, Depth(), forecast_, kShareForLastFits * span_);
    const double taken = job_.clock.Seconds() - start;
    reconsider_at_ = start + std::max(span_ / 200, 50 * taken);
    if (blend.parts.empty()) return;
    std::ranges::fill(shares_, 0);
    for (const auto& [runner, share] : blend.parts) shares_[race_.runners[runner].family] += share;
    const double needed =
        1.1 * forecast_.All(blend, Forecast::kMembersEnough) + 2 * taken + 0.03 * span_;
    deadline_ = *job_.options.time_limit - std::min(needed, kShareForLastFits * span_);
  }

  [[nodiscard]] double ExpectedSeconds(const Runner& runner) const {
    if (runner.done() > 0) return runner.laps[0]->seconds;
    return ExpectedSeconds(runner.family, runner.settings);
  }

  // The first runners are the families' defaults.
  [[nodiscard]] double ExpectedSeconds(std::size_t family, const Settings& settings) const {
    const std::optional<Lap>& usual = race_.runners[family].laps[0];
    return usual
               ? usual->seconds * EffortOf(race_.families[family], race_.centres[family], settings)
               : 0;
  }

  [[nodiscard]] bool IsDue(std::size_t index, std::size_t fold) const {
    const Runner& runner = race_.runners[index];
    return runner.fault.empty() && !runner.laps[fold] && !running_.contains({index, fold});
  }

  std::optional<Heat> Next() {
    if (TimeLeft() <= 0) return std::nullopt;
    for (std::size_t fold = 0; fold < race_.folds(); ++fold) {
      if (IsDue(0, fold)) return Heat{{0}, fold};
    }
    for (std::size_t family = 1; family < race_.families.size(); ++family) {
      if (IsDue(family, 0)) return Heat{{family}, 0};
    }
    // The first family is the likeliest to gain, and any other may have poor defaults.
    const auto claim = [&](std::size_t family) {
      return shares_[family] + (family == 0 ? 0.6 : 0.07);
    };
    std::vector<std::size_t> families(race_.families.size());
    std::iota(families.begin(), families.end(), 0);
    std::ranges::sort(families, {},
                      [&](std::size_t family) { return spent_[family] / claim(family); });
    const std::size_t leader = std::ranges::max_element(shares_) - shares_.begin();
    for (const std::size_t family : families) {
      std::optional<Heat> heat = Promotion(family);
      if (!heat) heat = Newcomer(family);
      if (heat) return heat;
      if (family == leader && running_.empty()) break;  // the last fits have more use for the time
    }
    return std::nullopt;
  }

  // Those that have run so many folds, the best first.
  [[nodiscard]] std::vector<std::size_t> Standings(std::size_t family, std::size_t folds) const {
    std::vector<std::size_t> field;
    for (std::size_t i = 0; const Runner& runner : race_.runners) {
      if (runner.family == family && runner.fault.empty() && runner.done() >= folds) {
        field.push_back(i);
      }
      ++i;
    }
    std::ranges::stable_sort(field, {},
                             [&](std::size_t i) { return race_.runners[i].Loss(folds); });
    return field;
  }

  // A third go on from the first fold, and three quarters from each later one.
  [[nodiscard]] std::optional<Heat> Promotion(std::size_t family) const {
    for (std::size_t fold = race_.folds() - 1; fold > 0; --fold) {
      std::vector<std::size_t> field = Standings(family, fold);
      if (drops_) field.resize(fold == 1 ? (field.size() + 2) / 3 : (3 * field.size() + 3) / 4);
      std::erase_if(field, [&](std::size_t i) {
        return !IsDue(i, fold) ||
               ExpectedSeconds(race_.runners[i]) * static_cast<double>(race_.folds() - fold) >
                   TimeLeft();
      });
      for (Heat& heat : race_.HeatsOf(field, fold)) {
        if (std::ranges::count(heat.runners, field[0]) > 0) return std::move(heat);
      }
    }
    return std::nullopt;
  }

  std::optional<Heat> Newcomer(std::size_t index) {
    const std::optional<Lap>& usual = race_.runners[index].laps[0];
    if (!usual || usual->hurried || race_.runners.size() >= kMostTrials) return std::nullopt;
    const Proposer proposer(race_.families[index], race_.centres[index]);
    std::vector<std::size_t> parents = Standings(index, race_.folds());
    if (parents.size() < 2 * kParents) parents = Standings(index, 1);
    Random random(job_.options.seed, Purpose::kSearch, race_.runners.size());
    const auto parent = [&] {
      return race_
          .runners[parents[random.Below(1 + random.Below(std::min(kParents, parents.size())))]]
          .settings;
    };
    const auto draw = [&] {
      const double way = parents.empty() ? 0 : random.Uniform();
      if (way < 0.2) return proposer.Afresh(random);
      const Settings one = parent();
      return way < 0.6 ? proposer.Near(one, random) : proposer.Both(one, parent());
    };
    for (std::size_t i = 0; i < kDraws; ++i) {
      std::size_t& opened = opened_[index];
      std::vector<Settings> steps =
          opened < proposer.openings()
              ? proposer.Opening(opened++, std::max(0.85 * most_ / usual->seconds, 1.0))
              : draw();
      std::erase_if(steps, [&](const Settings& settings) {
        const double seconds = ExpectedSeconds(index, settings);
        return race_.Has(index, settings) || seconds > most_ ||
               seconds * static_cast<double>(race_.folds()) > TimeLeft();
      });
      if (steps.empty()) continue;
      Heat heat;
      for (const Settings& settings : steps) heat.runners.push_back(race_.Enter(index, settings));
      return heat;
    }
    return std::nullopt;
  }

  Race& race_;
  Job& job_;
  const Forecast& forecast_;
  bool drops_;
  double span_;      // the seconds that it began with
  double most_;      // for one fit
  double deadline_;  // on the job's clock
  double reconsider_at_ = 0;
  std::vector<double> spent_;                              // by each family
  std::vector<double> shares_;                             // of each in the mixture
  std::vector<std::size_t> opened_;                        // the openings that each has had
  std::set<std::pair<std::size_t, std::size_t>> running_;  // runners and their folds
};

}  // namespace

std::size_t SearchRanges(Race& race, const Forecast& forecast, bool drops) {
  return RangeSearch(race, forecast, drops).Run();
}

}  // namespace lamella
