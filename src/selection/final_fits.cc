#include "selection/final_fits.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

const TrialState& FinalFits::TrialOf(std::size_t part) const {
  return study_.trials[blend_.parts[part].trial];
}

bool FinalFits::IsResizable(std::size_t part) const {
  return study_.PlanOf(TrialOf(part)).traits().resizable;
}

// For a resizable ensemble this is the time of one member. It is zero if the trial never ran.
double FinalFits::ExpectedSeconds(std::size_t part) const {
  if (TrialOf(part).folds_done() == 0) return 0;
  return costs_.FinalFit(TrialOf(part)) * (IsResizable(part) ? slowdown_ : 1);
}

Trained FinalFits::Fit(std::size_t part, const Dataset& data, const Budget& budget,
                       const Control& control) const {
  TrainOptions options = study_.OptionsOf(TrialOf(part));
  options.seed ^= static_cast<std::int64_t>(part);  // so that the parts hold out different rows
  return InnerFit(TrainPlan(std::move(options)).ForInnerFit(budget.members), data, budget.seconds,
                  control);
}

Model FinalFits::Average(const std::vector<std::optional<Model>>& models) const {
  std::vector<Model> members;
  std::vector<double> shares;
  for (std::size_t i = 0; i < models.size(); ++i) {
    members.push_back(*models[i]);
    shares.push_back(blend_.parts[i].share);
  }
  const std::shared_ptr<ModelImpl> mixed = Ensemble::Mix(members, shares);
  if (blend_.folds > 0) {
    Scorer scorer(*mixed);
    scorer.Add(study_.data().table, study_.RowsOf(blend_.folds), blend_.predicted);
    scorer.Calibrate(threshold_for_, mixed->info().targets);
  }
  return Model(mixed);
}

Model FinalFits::FitForValidation() {
  const RunContext& context = study_.context();
  const std::size_t count = blend_.parts.size();
  const double rounds =
      std::ceil(static_cast<double>(count) / static_cast<double>(study_.workers()));
  const double seconds =
      std::max(0.4 * *context.TimeLeft(), kOverrun * *context.time_limit / 2) / rounds;
  validated_.resize(count);
  ParallelFits(
      context.pool, study_.workers(), count,
      [&](std::size_t part, const Control& control) {
        validated_[part] = Fit(part, study_.data(), {seconds, 1}, control).model;
      },
      [&] { return study_.ProgressAt("fitting the choice, to score it"); });
  return Average(validated_);
}

// Budgets the first of `parts`, which are those still to be fitted, with the resizable ones last.
FinalFits::Budget FinalFits::BudgetOfNext(std::span<const std::size_t> parts,
                                          bool fills_time) const {
  const double limit = *study_.context().time_limit;
  const double left = *study_.context().TimeLeft() - 0.01 * limit;
  double reserved = 0;    // the least that the other parts need
  double per_member = 0;  // the seconds of one member, averaged over the parts by their shares
  for (const std::size_t part : parts) {
    if (part != parts[0]) reserved += ExpectedSeconds(part) * (IsResizable(part) ? 2 : 1);
    per_member += ExpectedSeconds(part) * blend_.parts[part].share;
  }
  const double seconds = std::max(left - reserved, left / static_cast<double>(parts.size()) / 2);
  // A solver that stops short is worth much less, so it may run a little over the limit.
  if (!IsResizable(parts[0])) return {std::max(seconds, 0.0) + kOverrun * limit};
  const double affordable =
      per_member > 0 ? 0.97 * left / per_member * blend_.parts[parts[0]].share : 0;
  if (!fills_time && affordable >= CostModel::kEnoughMembers / 2) return {seconds};
  const double pairs =
      parts.size() > 1 ? std::round(affordable / 2) : std::floor(affordable / 2 + 0.2);
  return {seconds, static_cast<std::size_t>(std::clamp(2 * pairs, 2.0, kMostMembers))};
}

Model FinalFits::FitAll(const Dataset& data, bool fills_time) {
  // The largest ensemble comes last, since it can best absorb the time that others saved or lost.
  std::vector<std::size_t> parts(blend_.parts.size());
  std::iota(parts.rbegin(), parts.rend(), 0);
  std::ranges::stable_partition(parts, [&](std::size_t part) { return !IsResizable(part); });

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
  std::vector<std::optional<Model>> models(parts.size());
  for (; done < parts.size(); ++done) {
    const std::size_t part = parts[done];
    const Stopwatch clock;
    const Trained trained =
        Fit(part, data, BudgetOfNext(std::span(parts).subspan(done), fills_time), control);
    models[part] = trained.model;
    if (IsResizable(part) && ExpectedSeconds(part) > 0) {
      slowdown_ *= std::sqrt(clock.Seconds() / ExpectedSeconds(part) /
                             static_cast<double>(trained.fit.members));
    }
    if (part == 0) Append(context.diagnostics, trained.diagnostics);
    // A net that runs out of time has completed a shorter schedule, but a solver has just stopped.
    if (!FellShort(trained.fit.stop) || trained.fit.kept_epoch > 0) continue;
    const ModelInfo& info = trained.model.info();
    const bool falls_back =
        !validated_.empty() && validated_[part]->info().stop_reason != info.stop_reason;
    if (falls_back) models[part] = validated_[part];
    complete_ &= !falls_back;
    context.diagnostics.push_back(
        Warning("unfinished-fit", "the last fit of {} fell short (stop reason: {}){}", info.learner,
                Name(trained.fit.stop),
                falls_back ? ", so the model has the one that lacks the validation rows" : ""));
  }
  return Average(models);
}

}  // namespace lamella
