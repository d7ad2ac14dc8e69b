#include "selection/race.h"

#include <algorithm>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "pipeline/model/registry.h"
#include "pipeline/train/class_weights.h"
#include "pipeline/train/feature_selection/select.h"
#include "pipeline/train/parallel_fits.h"

namespace lamella {
namespace {

// More would tell trials apart little better.
constexpr std::size_t kRowsEnough = 8000;
constexpr std::size_t kMostFolds = 250;

}  // namespace

Progress ProgressOf(const Job& job, std::string stage) {
  const double seconds = job.clock.Seconds();
  return {.fraction = std::min(seconds / *job.options.time_limit, 1.0),
          .seconds = seconds,
          .stage = std::move(stage)};
}

std::size_t Runner::done() const {
  return std::ranges::find(laps, false, &std::optional<Lap>::has_value) - laps.begin();
}

double Runner::Loss(std::size_t folds) const {
  double sum = 0;
  for (std::size_t fold = 0; fold < folds; ++fold) sum += laps[fold]->loss;
  return sum / static_cast<double>(folds);
}

double Runner::Seconds() const {
  double sum = 0;
  for (const std::optional<Lap>& lap : laps) sum += lap ? lap->seconds : 0;
  return sum;
}

Race::Race(Job& job, const Labelled& data, std::vector<Family> entered, const TuneOptions& options)
    : families(std::move(entered)),
      centres(families.size()),
      job_(job),
      data_(data),
      targets_(WithBaselines(data.targets, data.values, data.rows)),
      metric_(options.metric),
      lanes_(LanesFor(job.pool, data.table, data.rows.size())) {
  for (const Family& family : families) probabilities_ &= family.traits.probabilities;
  class_weights_ = ClassWeightsOf(job.options, targets_);

  const Folds all(data, options.folds, job.options.seed);
  if (all.size() > kMostFolds) {
    Fail<UsageError>("a search takes at most {} folds, and these are {}", kMostFolds, all.size());
  }
  // The last of a forward split has the most to learn from.
  for (std::size_t fold = all.size(), rows = 0;
       fold > 0 && (options.folds.count || rows < kRowsEnough); --fold) {
    rows += splits_.emplace_back(all[fold - 1]).validation.size();
    judges_.push_back(SelectionMetricFor(splits_.back().validation));
  }
  method_ = (folds() < all.size() ? fmt::format("{} of ", folds()) : "") + all.method();
}

Rows Race::RowsOf(std::size_t folds) const {
  Rows rows{{}, data_.rows.weights};
  for (std::size_t fold = 0; fold < folds; ++fold) {
    Append(rows.indices, splits_[fold].validation.indices);
  }
  return rows;
}

Predicted Race::PredictionsOf(const Runner& runner, std::size_t folds) const {
  Predicted predicted;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    AppendRows(predicted, runner.laps[fold]->predicted);
  }
  return predicted;
}

SelectionMetric Race::SelectionMetricFor(const Rows& rows) const {
  return {targets_, data_.values, rows, probabilities_, metric_, class_weights_};
}

TrainOptions Race::OptionsOf(const Runner& runner) const {
  TrainOptions options = families[runner.family].options;
  for (const auto& [name, value] : runner.settings) options.settings[name] = value;
  return options;
}

std::size_t Race::Enter(std::size_t family, const Settings& settings) {
  const auto [entry, is_new] = numbers_.try_emplace({family, settings}, runners.size());
  if (is_new) runners.push_back({family, settings, std::vector<std::optional<Lap>>(folds())});
  return entry->second;
}

bool Race::Has(std::size_t family, const Settings& settings) const {
  return numbers_.contains({family, settings});
}

std::vector<Heat> Race::HeatsOf(std::vector<std::size_t> chosen, std::size_t fold) const {
  const auto path_of = [&](std::size_t i) -> const std::string& {
    return families[runners[i].family].space.path;
  };
  std::ranges::stable_sort(chosen, {}, [&](std::size_t i) {
    const auto value = runners[i].settings.find(path_of(i));
    return value == runners[i].settings.end() ? 0 : ParseDouble(value->second).value_or(0);
  });
  std::vector<Heat> heats;
  std::map<std::pair<std::size_t, Settings>, std::size_t> places;
  for (const std::size_t i : chosen) {
    Settings rest = runners[i].settings;
    rest.erase(path_of(i));
    const auto [place, is_new] = places.try_emplace({runners[i].family, rest}, heats.size());
    if (is_new) heats.push_back({{}, fold});
    heats[place->second].runners.push_back(i);
  }
  return heats;
}

void Race::Run(const Heat& heat, double most, double deadline, const Control& control) {
  const auto options_of = [&](std::size_t index) {
    const std::lock_guard lock(mutex);
    return OptionsOf(runners[index]);
  };
  const auto left = [&] { return deadline - job_.clock.Seconds(); };
  std::span<const std::size_t> rest = heat.runners;
  try {
    if (left() <= 0) return;
    TrainOptions first = options_of(rest[0]);
    first.time_limit = std::clamp(left(), 1e-3, most);
    Job job(std::move(first), control);
    job.members = 1;
    const Split& rows = splits_[heat.fold];
    Fitting fitting(job, data_, rows.training);
    SelectAttributes(fitting, 0.5);
    fitting.Encode(data_.table, job.traits.UsesValidation() ? rows.validation : Rows(), true);
    const double set_up = job.clock.Seconds() / static_cast<double>(rest.size());
    const auto* reuses = heat.runners.size() > 1 ? job.learner->As<WarmStartable>() : nullptr;
    const std::unique_ptr<WarmStart> warm_start =
        reuses != nullptr ? reuses->NewWarmStart() : nullptr;
    for (; !rest.empty() && left() > 0; rest = rest.subspan(1)) {
      const TrainOptions options = options_of(rest[0]);
      const std::unique_ptr<Learner> learner =
          MakeLearner(options.learner, options.settings, options.kernel);
      const Attempt attempt{static_cast<std::uint64_t>(options.seed), std::min(most, left()), false,
                            learner.get(), warm_start.get()};
      if (RunLap(rest[0], fitting, heat.fold, attempt, *attempt.seconds < most, set_up)) continue;
      if (*attempt.seconds == most) Retire(rest, kTooSlow);  // and those further along are slower
      return;
    }
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    Retire(rest, error.what());
  }
}

// Returns whether it was in time.
bool Race::RunLap(std::size_t index, const Fitting& fitting, std::size_t fold, Attempt attempt,
                  bool by_deadline, double set_up) {
  const Stopwatch clock;
  Job& job = fitting.job();
  const Fit fit = fitting.Learn(attempt);
  job.pool.StopIfCancelled();
  // A net may shorten its schedule, and then stop early of its own accord.
  const bool hurried = fit.report.stop == StopReason::kTimeLimit &&
                       (job.traits.convex || clock.Seconds() > 0.9 * *attempt.seconds);
  if (hurried && (job.traits.convex || by_deadline)) return false;
  EncodingWarnings expected;
  Lap lap{fit.model->Predict(data_.table, splits_[fold].validation, job.pool, expected), 0,
          set_up + clock.Seconds(), fit.report.members, hurried};
  lap.loss = judges_[fold].Loss(lap.predicted);

  const std::lock_guard lock(mutex);
  Runner& runner = runners[index];
  if (runner.settings.empty() && centres[runner.family].empty()) {
    centres[runner.family] = fit.model->info().settings;
  }
  if (fold == 0 && (!best || lap.loss < best_loss_)) {
    best = Model(fit.model);
    best_loss_ = lap.loss;
  }
  runner.laps[fold] = std::move(lap);
  on_lap();
  return true;
}

Progress Race::Describe() {
  const std::lock_guard lock(mutex);
  return ProgressOf(
      job_,
      Count(std::ranges::count_if(runners, [](const Runner& runner) { return runner.done() > 0; }),
            "trial"));
}

void Race::Retire(std::span<const std::size_t> indices, std::string_view fault) {
  const std::lock_guard lock(mutex);
  if (!first_fault) first_fault = std::current_exception();
  for (const std::size_t index : indices) runners[index].fault = fault;
  on_lap();
}

}  // namespace lamella
