#include "pipeline/train/restarts.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/random.h"
#include "pipeline/model/ensemble.h"

namespace lamella {
namespace {

constexpr std::size_t kMostTrainingRowsJudged = 20'000;

// All hold out the same folds.
Fit MixtureOf(std::vector<Fit> fits) {
  if (fits.size() == 1) return std::move(fits[0]);
  Fit mixed{.report = fits[0].report, .held_out = fits[0].held_out};
  std::vector<Model> members;
  for (const Fit& fit : fits) {
    members.emplace_back(fit.model);
    mixed.report.stop = Worse(mixed.report.stop, fit.report.stop);
    if (fit.held_out.size() == 0) mixed.held_out = {};
  }
  mixed.model = Ensemble::Mix(members, std::vector<double>(fits.size(), 1));
  if (mixed.held_out.size() == 0) return mixed;
  for (const Fit& fit : fits) {
    AddShare(mixed.out_of_fold, fit.out_of_fold, 1 / static_cast<double>(fits.size()));
  }
  ChooseLabels(mixed.model->info().targets, mixed.out_of_fold);
  return mixed;
}

class Restarting {
 public:
  Restarting(const Fitting& fitting, const Table& table, const Rows& watched)
      : fitting_(fitting), job_(fitting.job()), table_(table), watched_(watched) {}

  Fit Run(bool by_folds) {
    const Stopwatch clock;
    const auto runs = static_cast<std::size_t>(job_.options.restarts);
    std::optional<StopReason> cut;
    for (std::size_t run = 0; run < runs && !cut; ++run) {
      const std::uint64_t seed = job_.options.seed;
      Attempt attempt{run == 0 ? seed : Random(seed, Purpose::kRestart, run).Bits(),
                      job_.TimeLeft(), by_folds};
      if (attempt.seconds) *attempt.seconds /= static_cast<double>(runs - run);
      cut = run > 0 && attempt.seconds && *attempt.seconds <= 0 ? StopReason::kTimeLimit
                                                                : Try(attempt);
    }
    if (kept_.empty()) std::rethrow_exception(fault_);

    Fit fit = MixtureOf(std::move(kept_));
    fit.report.seconds = clock.Seconds();
    fit.report.stop = cut.value_or(fit.report.stop);
    if (cut) fit.model->info().stop_reason = Name(*cut);
    fit.progressive.reset();  // the luckiest of several is no fair guide
    fit.restarts = std::move(restarts_);
    if (diverged_ > 0) {
      fit.notes.push_back(fmt::format("passed over {} that diverged", Count(diverged_, "run")));
    }
    return fit;
  }

 private:
  // Returns a reason to try no more.
  std::optional<StopReason> Try(const Attempt& attempt) try {
    Fit fit = fitting_.Learn(attempt);
    if (fit.report.stop == StopReason::kInterrupted) {
      if (kept_.empty()) kept_.push_back(std::move(fit));
      return StopReason::kInterrupted;
    }
    const bool mixes = job_.options.mixes_restarts;
    if (kept_.empty()) kept_.push_back(fit);  // in case it is cancelled while it is judged
    const double loss = Record(fit);
    if (mixes && restarts_.scores.size() > 1) {
      kept_.push_back(std::move(fit));
    } else if (!mixes && loss < least_) {
      least_ = loss;
      kept_[0] = std::move(fit);
      restarts_.kept = restarts_.scores.size() - 1;
    }
    return std::nullopt;
  } catch (const Diverged&) {
    fault_ = std::current_exception();
    ++diverged_;
    return std::nullopt;
  } catch (const Interrupted&) {
    fault_ = std::current_exception();
    return StopReason::kInterrupted;
  }

  double Record(const Fit& fit) {
    const bool in_folds = fit.held_out.size() > 0;
    const Table& table = watched_.size() > 0 ? table_ : fitting_.data().table;
    const Rows rows = watched_.size() > 0 ? watched_
                      : in_folds          ? fit.held_out
                                          : fitting_.rows().Sample(kMostTrainingRowsJudged);
    const SelectionMetric judge = fitting_.SelectionMetricFor(table, rows);
    EncodingWarnings met_before;
    const double loss = judge.Loss(
        in_folds ? fit.out_of_fold : fit.model->Predict(table, rows, job_.pool, met_before));
    restarts_.metric = judge.NameOfScore();
    restarts_.scores.push_back(judge.ScoreOf(loss));
    return loss;
  }

  const Fitting& fitting_;
  Job& job_;
  const Table& table_;
  const Rows& watched_;
  std::vector<Fit> kept_;  // the best so far, or all that are to be mixed
  double least_ = std::numeric_limits<double>::infinity();
  Restarts restarts_;
  std::exception_ptr fault_;
  std::size_t diverged_ = 0;
};

}  // namespace

Fit LearnWithRestarts(const Fitting& fitting, bool by_folds, const Table& table,
                      const Rows& watched) {
  const Job& job = fitting.job();
  if (job.options.restarts > 1) return Restarting(fitting, table, watched).Run(by_folds);
  return fitting.Learn({static_cast<std::uint64_t>(job.options.seed), job.TimeLeft(), by_folds});
}

}  // namespace lamella
