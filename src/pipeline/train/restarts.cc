// Random restarts (--restarts): several fits to the same rows that differ only in their seed.

#include <exception>
#include <limits>
#include <utility>

#include "base/diagnostics.h"
#include "base/random.h"
#include "base/strings.h"
#include "pipeline/model/ensemble.h"
#include "pipeline/train/fit_and_score.h"

namespace lamella {
namespace {

// Averages the fits into one ensemble. They all held out the same folds, so their out-of-fold
// predictions can be averaged too.
FitResult AverageOfFits(std::vector<FitResult> fits) {
  if (fits.size() == 1) return std::move(fits[0]);
  FitResult mixed{.report = fits[0].report, .out_of_fold_rows = fits[0].out_of_fold_rows};
  std::vector<Model> members;
  for (const FitResult& fit : fits) {
    members.emplace_back(fit.model);
    mixed.report.stop = Worse(mixed.report.stop, fit.report.stop);
    if (fit.out_of_fold_rows.size() == 0) mixed.out_of_fold_rows = {};
  }
  mixed.model = Ensemble::Mix(members, std::vector<double>(fits.size(), 1));
  if (mixed.out_of_fold_rows.size() == 0) return mixed;
  for (const FitResult& fit : fits) {
    AddWeighted(mixed.out_of_fold, fit.out_of_fold, 1 / static_cast<double>(fits.size()));
  }
  ChooseLabels(mixed.model->info().targets, mixed.out_of_fold);
  return mixed;
}

class RestartLoop {
 public:
  explicit RestartLoop(const Trainer& trainer) : trainer_(trainer), plan_(trainer.plan()) {}

  FitResult Run() {
    const Stopwatch clock;
    const auto runs = static_cast<std::size_t>(plan_.options().restarts);
    std::optional<StopReason> cut;
    for (std::size_t run = 0; run < runs && !cut; ++run) {
      FitRequest request{
          run == 0 ? plan_.seed() : Random(plan_.seed(), Purpose::kRestart, run).Bits(),
          trainer_.context().TimeLeft()};
      if (request.seconds) *request.seconds /= static_cast<double>(runs - run);
      cut = run > 0 && request.seconds && *request.seconds <= 0 ? StopReason::kTimeLimit
                                                                : RunOnce(request);
    }
    if (kept_.empty()) std::rethrow_exception(error_);

    FitResult fit = AverageOfFits(std::move(kept_));
    fit.report.seconds = clock.Seconds();
    fit.report.stop = cut.value_or(fit.report.stop);
    if (cut) fit.model->info().stop_reason = Name(*cut);
    fit.progressive.reset();  // the score of the luckiest run would be biased
    fit.restarts = std::move(restarts_);
    if (diverged_ > 0) {
      fit.diagnostics.push_back(
          Note("diverged-restarts", "passed over {} that diverged", Count(diverged_, "run")));
    }
    return fit;
  }

 private:
  // Returns a reason to make no further runs, if there is one.
  std::optional<StopReason> RunOnce(const FitRequest& request) try {
    FitResult fit = trainer_.Fit(request);
    if (kept_.empty()) kept_.push_back(fit);  // so that a cancelled call still has a model
    if (fit.report.stop == StopReason::kInterrupted) return StopReason::kInterrupted;
    const bool mixes = plan_.options().mixes_restarts;
    const double loss = RecordScore(fit);
    if (mixes && restarts_.scores.size() > 1) {
      kept_.push_back(std::move(fit));
    } else if (!mixes && loss < least_loss_) {
      least_loss_ = loss;
      kept_[0] = std::move(fit);
      restarts_.kept = restarts_.scores.size() - 1;
    }
    return std::nullopt;
  } catch (const Diverged&) {
    error_ = std::current_exception();
    ++diverged_;
    return std::nullopt;
  } catch (const Interrupted&) {
    error_ = std::current_exception();
    return StopReason::kInterrupted;
  }

  // Adds the run's score to the summary, and returns its loss.
  double RecordScore(const FitResult& fit) {
    constexpr std::size_t kMostTrainingRows = 20'000;
    const bool validates = trainer_.stops_on_validation();
    const bool in_folds = fit.out_of_fold_rows.size() > 0;
    const Table& table = validates ? trainer_.validation_table() : trainer_.data().table;
    const Rows rows = validates  ? trainer_.validation_rows()
                      : in_folds ? fit.out_of_fold_rows
                                 : trainer_.training_rows().Sample(kMostTrainingRows);
    const Preprocessing& preprocessing = trainer_.preprocessing();
    const SelectionMetric metric = preprocessing.MetricFor(
        plan_, ReadTargets(table, preprocessing.encoders.targets, {}), rows);
    const double loss =
        metric.Loss(in_folds ? fit.out_of_fold
                             : fit.model->PredictQuietly(table, rows, trainer_.context().pool));
    restarts_.metric = metric.NameOfScore();
    restarts_.scores.push_back(metric.ScoreOf(loss));
    return loss;
  }

  const Trainer& trainer_;
  const TrainPlan& plan_;
  std::vector<FitResult> kept_;  // the best run so far, or all the runs if they are to be averaged
  double least_loss_ = std::numeric_limits<double>::infinity();
  Restarts restarts_;
  std::exception_ptr error_;
  std::size_t diverged_ = 0;
};

}  // namespace

FitResult FitWithRestarts(const Trainer& trainer) {
  const TrainPlan& plan = trainer.plan();
  FitResult fit = plan.options().restarts > 1
                      ? RestartLoop(trainer).Run()
                      : trainer.Fit({plan.seed(), trainer.context().TimeLeft()});
  const Diagnostics& earlier = trainer.preprocessing().diagnostics;
  fit.diagnostics.insert(fit.diagnostics.begin(), earlier.begin(), earlier.end());
  return fit;
}

}  // namespace lamella
