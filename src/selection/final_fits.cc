#include "selection/final_fits.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/diagnostics.h"
#include "pipeline/model/ensemble.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/fit_and_score.h"
#include "pipeline/train/parallel_fits.h"

namespace lamella {
namespace {

constexpr double kMostMembers = 48;  // in one part; more would only slow its predictions
constexpr double kOverrun = 0.05;    // the share of the time limit by which a fit may run over

}  // namespace

FinalFits::FinalFits(const Study& study, const Blend& blend, const CostModel& costs,
                     std::optional<Aim> threshold_for)
    : study_(study), blend_(blend), threshold_for_(threshold_for) {
  for (const auto& [index, share] : blend.parts) {
    const TrialState& trial = study.trials[index];
    TrainOptions options = study.OptionsOf(trial);
    options.seed ^= std::ssize(parts_);  // so that the parts hold out different rows
    parts_.push_back({std::move(options), share, study.PlanOf(trial).traits().resizable,
                      trial.folds_done() > 0 ? costs.FinalFit(trial) : 0});
  }
}

Model FinalFits::Average() const {
  const auto members = Mapped(parts_, [](const Part& part) { return *part.model; });
  const std::shared_ptr<ModelImpl> mixed = Ensemble::Mix(members, Mapped(parts_, &Part::share));
  if (blend_.folds > 0) {
    Scorer scorer(*mixed);
    scorer.Add(study_.data().table, study_.RowsOf(blend_.folds), blend_.predicted);
    scorer.Calibrate(threshold_for_, mixed->info().targets);
  }
  return Model(mixed);
}

Model FinalFits::FitForValidation() {
  const RunContext& context = study_.context();
  const std::size_t rounds = (parts_.size() + study_.workers() - 1) / study_.workers();
  const double seconds = std::max(0.4 * *context.TimeLeft(), kOverrun * *context.time_limit / 2) /
                         static_cast<double>(rounds);
  ParallelFits(
      context.pool, study_.workers(), parts_.size(),
      [&](std::size_t i, const Control& control) {
        const TrainPlan plan = TrainPlan(parts_[i].options).ForInnerFit(1);
        parts_[i].model = InnerFit(plan, study_.data(), seconds, control).model;
      },
      [&] { return study_.ProgressAt("fitting the choice, to score it"); });
  return Average();
}

// Budgets the first of `parts`, which are those still to be fitted, with the resizable ones last.
FinalFits::Budget FinalFits::BudgetOfNext(std::span<Part* const> parts, bool fills_time) const {
  const double limit = *study_.context().time_limit;
  const double left = *study_.context().TimeLeft() - 0.01 * limit;
  double reserved = 0;    // the least that the other parts need
  double per_member = 0;  // the seconds of one member, averaged over the parts by their shares
  for (const Part* part : parts) {
    if (part != parts[0]) reserved += part->seconds * (part->resizable ? 2 : 1);
    per_member += part->seconds * part->share;
  }
  const double seconds = std::max(left - reserved, left / static_cast<double>(parts.size()) / 2);
  // A solver that stops short is worth much less, so it may run a little over the limit.
  if (!parts[0]->resizable) return {std::max(seconds, 0.0) + kOverrun * limit};
  const double affordable = per_member > 0 ? 0.97 * left / per_member * parts[0]->share : 0;
  if (!fills_time && affordable >= CostModel::kEnoughMembers / 2) return {seconds};
  const double pairs =
      parts.size() > 1 ? std::round(affordable / 2) : std::floor(affordable / 2 + 0.2);
  return {seconds, static_cast<std::size_t>(std::clamp(2 * pairs, 2.0, kMostMembers))};
}

Model FinalFits::FitAll(const Dataset& data, bool fills_time) {
  // The largest ensemble comes last, since it can best absorb the time that others saved or lost.
  std::vector<Part*> parts;
  for (Part& part : parts_) parts.insert(parts.begin(), &part);
  std::ranges::stable_partition(parts, [](const Part* part) { return !part->resizable; });

  RunContext& context = study_.context();
  Control control = context.pool.control();
  control.threads = context.pool.size();
  std::size_t done = 0;
  if (control.on_progress) {
    control.on_progress = [&](const Progress&) {
      context.pool.control().on_progress(
          study_.ProgressAt(fmt::format("last fit {}/{}", done + 1, parts.size())));
    };
  }
  for (; done < parts.size(); ++done) {
    Part& part = *parts[done];
    const Stopwatch clock;
    const auto [seconds, members] = BudgetOfNext(std::span(parts).subspan(done), fills_time);
    const Trained trained =
        InnerFit(TrainPlan(part.options).ForInnerFit(members), data, seconds, control);
    const std::optional<Model> validated = std::exchange(part.model, trained.model);
    if (part.resizable && part.seconds > 0) {  // the later parts are ensembles too
      const double slowdown =
          clock.Seconds() / part.seconds / static_cast<double>(trained.fit.members);
      for (Part* later : std::span(parts).subspan(done + 1)) later->seconds *= std::sqrt(slowdown);
    }
    if (&part == parts_.data()) Append(context.diagnostics, trained.diagnostics);
    // A net that runs out of time has completed a shorter schedule, but a solver has just stopped.
    if (!FellShort(trained.fit.stop) || trained.fit.kept_epoch > 0) continue;
    const ModelInfo& info = trained.model.info();
    const bool falls_back = validated && validated->info().stop_reason != info.stop_reason;
    if (falls_back) part.model = validated;
    complete_ &= !falls_back;
    context.diagnostics.push_back(
        Warning("unfinished-fit", "the last fit of {} fell short (stop reason: {}){}", info.learner,
                Name(trained.fit.stop),
                falls_back ? ", so the model has the one that lacks the validation rows" : ""));
  }
  return Average();
}

}  // namespace lamella
