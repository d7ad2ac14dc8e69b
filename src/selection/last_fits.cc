#include "selection/last_fits.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/random.h"
#include "pipeline/model/ensemble.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/parallel_fits.h"
#include "pipeline/train/training.h"

namespace lamella {
namespace {

constexpr double kMostMembers = 48;  // of one part: more would only slow its predictions
constexpr double kGrace = 0.05;      // of the time limit
constexpr double kLeastSeconds = 1e-3;

}  // namespace

bool LastFits::SizesItself(std::size_t part) const {
  return race_.families[race_.runners[blend_.parts[part].runner].family].traits.resizable;
}

// Zero if no trial has shown it.
double LastFits::SecondsEach(std::size_t part) const {
  const Runner& runner = race_.runners[blend_.parts[part].runner];
  return runner.done() > 0 ? forecast_.Last(runner) * (SizesItself(part) ? pace_ : 1) : 0;
}

Trained LastFits::Fit(std::size_t part, const Labelled& data, const Order& order,
                      const Control& control) const {
  TrainOptions options = race_.OptionsOf(race_.runners[blend_.parts[part].runner]);
  options.time_limit = std::max(order.seconds, kLeastSeconds);
  options.seed ^= static_cast<std::int64_t>(part);  // so that they hold out different rows
  Job job(std::move(options), control);
  job.scores = false;
  job.members = order.members;
  Trained trained = TrainOnRows(job, data);
  job.pool.StopIfCancelled();
  trained.notes = std::move(job.notes);
  trained.doubts = std::move(job.doubts);
  return trained;
}

Model LastFits::Mix(const std::vector<std::optional<Model>>& models) const {
  std::vector<Model> members;
  std::vector<double> shares;
  for (std::size_t i = 0; i < models.size(); ++i) {
    members.push_back(*models[i]);
    shares.push_back(blend_.parts[i].share);
  }
  const std::shared_ptr<ModelImpl> mixed = Ensemble::Mix(members, shares);
  if (blend_.folds > 0) {
    Scorer scorer(*mixed);
    scorer.Add(race_.data().table, race_.RowsOf(blend_.folds), blend_.predicted);
    scorer.Calibrate(aim_, mixed->info().targets);
  }
  return Model(mixed);
}

Model LastFits::Rehearse() {
  const std::size_t count = blend_.parts.size();
  const double seconds = std::max(0.4 * *job_.TimeLeft(), kGrace * *job_.options.time_limit / 2) /
                         std::ceil(static_cast<double>(count) / static_cast<double>(race_.lanes()));
  rehearsed_.resize(count);
  ParallelFits(
      job_.pool, race_.lanes(), count,
      [&](std::size_t part, const Control& control) {
        rehearsed_[part] = Fit(part, race_.data(), {seconds, 1}, control).model;
      },
      [&] { return ProgressOf(job_, "fitting the choice, to score it"); });
  return Mix(rehearsed_);
}

// For the first of the parts that are left, among which those that size themselves come last.
LastFits::Order LastFits::OrderFor(std::span<const std::size_t> parts, bool fills_time) const {
  const double left = *job_.TimeLeft() - 0.01 * *job_.options.time_limit;
  double fewest_of_others = 0;
  double for_one_in_all = 0;  // the seconds of one member, shared out among the ensembles
  for (const std::size_t part : parts) {
    if (part != parts[0]) fewest_of_others += SecondsEach(part) * (SizesItself(part) ? 2 : 1);
    for_one_in_all += SecondsEach(part) * blend_.parts[part].share;
  }
  const double seconds =
      std::max(left - fewest_of_others, left / static_cast<double>(parts.size()) / 2);
  // A solver that stops short is worth much less, so it may run a little over.
  if (!SizesItself(parts[0])) return {std::max(seconds, 0.0) + kGrace * *job_.options.time_limit};
  const double affordable =
      for_one_in_all > 0 ? 0.97 * left / for_one_in_all * blend_.parts[parts[0]].share : 0;
  if (!fills_time && affordable >= Forecast::kMembersEnough / 2) return {seconds};
  const double pairs =
      parts.size() > 1 ? std::round(affordable / 2) : std::floor(affordable / 2 + 0.2);
  return {seconds, static_cast<std::size_t>(std::clamp(2 * pairs, 2.0, kMostMembers))};
}

Model LastFits::Finish(const Labelled& data, bool fills_time) {
  // The largest ensemble comes last, since it can best make up for time that others won or lost.
  std::vector<std::size_t> parts(blend_.parts.size());
  std::iota(parts.rbegin(), parts.rend(), 0);
  std::ranges::stable_partition(parts, [&](std::size_t part) { return !SizesItself(part); });

  Control control = job_.pool.control();
  control.threads = job_.pool.size();
  std::size_t done = 0;
  if (control.on_progress) {
    control.on_progress = [&](const Progress&) {
      job_.pool.control().on_progress(
          ProgressOf(job_, fmt::format("last fit {}/{}", done + 1, parts.size())));
    };
  }
  std::vector<std::optional<Model>> models(parts.size());
  for (; done < parts.size(); ++done) {
    const std::size_t part = parts[done];
    const Stopwatch clock;
    const Trained trained =
        Fit(part, data, OrderFor(std::span(parts).subspan(done), fills_time), control);
    models[part] = trained.model;
    if (SizesItself(part) && SecondsEach(part) > 0) {
      pace_ *=
          std::sqrt(clock.Seconds() / SecondsEach(part) / static_cast<double>(trained.fit.members));
    }
    if (part == 0) {
      Append(notes_, trained.notes);
      Append(doubts_, trained.doubts);
    }
    // A net that runs out of time has kept to a shorter schedule, but a solver has just stopped.
    if (!FellShort(trained.fit.stop) || trained.fit.kept_epoch > 0) continue;
    doubts_.push_back(fmt::format("the last fit of {} fell short (stop reason: {})",
                                  trained.model.info().learner, Name(trained.fit.stop)));
    if (!rehearsed_.empty() &&
        rehearsed_[part]->info().stop_reason != trained.model.info().stop_reason) {
      models[part] = rehearsed_[part];
      complete_ = false;
      doubts_.back() += ", so the model has the one that lacks the validation rows";
    }
    notes_.push_back(doubts_.back());
  }
  return Mix(models);
}

}  // namespace lamella
