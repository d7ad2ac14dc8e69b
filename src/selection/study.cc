#include "selection/study.h"

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "pipeline/model/registry.h"
#include "pipeline/train/parallel_fits.h"
#include "pipeline/train/preprocessing.h"
#include "selection/folds.h"

namespace lamella {

std::size_t TrialState::folds_done() const {
  return std::ranges::find(results, false, &std::optional<FoldResult>::has_value) - results.begin();
}

double TrialState::Loss(std::size_t folds) const {
  double sum = 0;
  for (std::size_t fold = 0; fold < folds; ++fold) sum += results[fold]->loss;
  return sum / static_cast<double>(folds);
}

double TrialState::Seconds() const {
  double sum = 0;
  for (const std::optional<FoldResult>& result : results) sum += result ? result->seconds : 0;
  return sum;
}

Study::Study(RunContext& context, const Dataset& data, std::vector<Family> searched,
             const TuneOptions& options)
    : families(std::move(searched)),
      defaults(families.size()),
      context_(context),
      data_(data),
      targets_(WithBaselines(data.targets, data.values, data.rows)),
      metric_(options.metric ? options.metric : MetricAskedFor(targets_)),
      class_weights_(ClassWeightsOf(families[0].plan.options(), targets_)),
      workers_(LanesFor(context.pool, data.table, data.rows.size())) {
  constexpr std::size_t kEnoughRows = 8000;  // more validation rows would hardly rank trials better
  constexpr std::size_t kMostFolds = 250;
  for (const Family& family : families) probabilities_ &= family.plan.traits().probabilities;

  const auto [all, method] = MakeFolds(data, options.folds, families[0].plan.seed());
  if (all.count > kMostFolds) {
    Fail<UsageError>("a search takes at most {} folds, and these are {}", kMostFolds, all.count);
  }
  // The last fold comes first, because in a forward split it has the most training rows.
  for (std::size_t fold = all.count, rows = 0;
       fold > 0 && (options.folds.count || rows < kEnoughRows); --fold) {
    rows += splits_.emplace_back(all[fold - 1]).validation.size();
    metrics_.push_back(MetricFor(splits_.back().validation));
  }
  method_ = (folds() < all.count ? fmt::format("{} of ", folds()) : "") + method;
}

Rows Study::RowsOf(std::size_t folds) const {
  Rows rows{{}, data_.rows.weights};
  for (std::size_t fold = 0; fold < folds; ++fold) {
    Append(rows.indices, splits_[fold].validation.indices);
  }
  return rows;
}

Predicted Study::PredictionsOf(const TrialState& trial, std::size_t folds) {
  Predicted predicted;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    AppendRows(predicted, trial.results[fold]->predicted);
  }
  return predicted;
}

SelectionMetric Study::MetricFor(const Rows& rows) const {
  return {targets_, data_.values, rows, probabilities_, metric_, class_weights_};
}

TrainOptions Study::OptionsOf(const TrialState& trial) const {
  TrainOptions options = PlanOf(trial).options();
  for (const auto& [name, value] : trial.settings) options.settings[name] = value;
  return options;
}

std::size_t Study::Add(std::size_t family, const Settings& settings) {
  const auto [entry, is_new] = indices_.try_emplace({family, settings}, trials.size());
  if (is_new) trials.push_back({family, settings, std::vector<std::optional<FoldResult>>(folds())});
  return entry->second;
}

bool Study::Has(std::size_t family, const Settings& settings) const {
  return indices_.contains({family, settings});
}

std::vector<std::size_t> Study::Ranking(std::size_t folds) const {
  std::vector<std::size_t> ranking;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (!trials[i].failed() && trials[i].folds_done() >= folds) ranking.push_back(i);
  }
  std::ranges::stable_sort(ranking, {}, [&](std::size_t i) { return trials[i].Loss(folds); });
  return ranking;
}

std::vector<TrialBatch> Study::BatchesOf(std::vector<std::size_t> chosen, std::size_t fold) const {
  const auto path_of = [&](std::size_t i) -> const std::string& {
    return families[trials[i].family].space.path;
  };
  std::ranges::stable_sort(chosen, {}, [&](std::size_t i) {
    const auto value = trials[i].settings.find(path_of(i));
    return value == trials[i].settings.end() ? 0 : ParseDouble(value->second).value_or(0);
  });
  std::vector<TrialBatch> batches;
  std::map<std::pair<std::size_t, Settings>, std::size_t> places;
  for (const std::size_t i : chosen) {
    Settings rest = trials[i].settings;
    rest.erase(path_of(i));
    const auto [place, is_new] = places.try_emplace({trials[i].family, rest}, batches.size());
    if (is_new) batches.push_back({{}, fold});
    batches[place->second].trials.push_back(i);
  }
  return batches;
}

void Study::Run(const TrialBatch& batch, double most_seconds, double deadline,
                const Control& control) {
  const auto options_of = [&](std::size_t index) {
    const std::lock_guard lock(mutex);
    return OptionsOf(trials[index]);
  };
  const auto time_left = [&] { return deadline - context_.clock.Seconds(); };
  std::span<const std::size_t> pending = batch.trials;
  try {
    if (time_left() <= 0) return;
    RunContext context(control, std::clamp(time_left(), 1e-3, most_seconds));
    const TrainPlan plan = TrainPlan(options_of(pending[0])).ForInnerFit(1);
    const Trainer trainer(plan, context, data_, splits_[batch.fold]);
    const double setup_seconds = context.clock.Seconds() / static_cast<double>(pending.size());
    const auto* startable = batch.trials.size() > 1 ? plan.learner().As<WarmStartable>() : nullptr;
    const auto warm_start = startable != nullptr ? startable->NewWarmStart() : nullptr;
    for (; !pending.empty() && time_left() > 0; pending = pending.subspan(1)) {
      const TrainOptions options = options_of(pending[0]);
      const auto learner = MakeLearner(options.learner, options.settings, options.kernel);
      const double seconds = std::min(most_seconds, time_left());
      const Stopwatch clock;
      const FitResult fit = trainer.Fit({plan.seed(), seconds, learner.get(), warm_start.get()});
      context.pool.StopIfCancelled();
      // A net that shortened its schedule may still have stopped early, well within its limit.
      const bool truncated = fit.report.stop == StopReason::kTimeLimit &&
                             (plan.traits().convex || clock.Seconds() > 0.9 * seconds);
      if (truncated && seconds < most_seconds) return;
      // The trials further along the path would be slower still.
      if (truncated && plan.traits().convex) return MarkFailed(pending, kTooSlow);
      Predicted predicted = trainer.PredictValidation(*fit.model);
      const double loss = metrics_[batch.fold].Loss(predicted);
      Record(pending[0], batch.fold, fit,
             {std::move(predicted), loss, setup_seconds + clock.Seconds(), fit.report.members,
              truncated});
    }
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    MarkFailed(pending, error.message());
  }
}

void Study::Record(std::size_t index, std::size_t fold, const FitResult& fit, FoldResult result) {
  const std::lock_guard lock(mutex);
  TrialState& trial = trials[index];
  if (trial.settings.empty() && defaults[trial.family].empty()) {
    defaults[trial.family] = fit.model->info().settings;
  }
  if (fold == 0 && (!best || result.loss < best_loss_)) {
    best = Model(fit.model);
    best_loss_ = result.loss;
  }
  trial.results[fold] = std::move(result);
  on_update();
}

void Study::MarkFailed(std::span<const std::size_t> indices, const Message& failure) {
  const std::lock_guard lock(mutex);
  if (!first_error) first_error = std::current_exception();
  for (const std::size_t index : indices) trials[index].failure = failure;
  on_update();
}

Progress Study::ProgressAt(std::string stage) const {
  const double seconds = context_.clock.Seconds();
  return {.fraction = std::min(seconds / *context_.time_limit, 1.0),
          .seconds = seconds,
          .stage = std::move(stage)};
}

Progress Study::SearchProgress() {
  const std::lock_guard lock(mutex);
  const auto has_run = [](const TrialState& trial) { return trial.folds_done() > 0; };
  return ProgressAt(Count(std::ranges::count_if(trials, has_run), "trial"));
}

}  // namespace lamella
