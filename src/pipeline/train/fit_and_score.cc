#include "pipeline/train/fit_and_score.h"

#include <algorithm>
#include <exception>
#include <limits>
#include <utility>

#include "base/diagnostics.h"
#include "base/random.h"
#include "base/strings.h"
#include "pipeline/model/ensemble.h"

namespace lamella {
namespace {

// Returns an empty split if nothing is to be held out.
Split HoldOut(const TrainPlan& plan, RunContext& context, const Dataset& data, bool member_folds) {
  // Members' folds give a score of their own, unless features were selected on all their rows.
  const bool needed =
      member_folds ? plan.options().select && !plan.is_inner() : plan.traits().UsesValidation();
  const double* fraction = plan.validation_fraction();
  if (plan.validation_file() != nullptr) return {};
  if (!(fraction != nullptr ? *fraction > 0 : needed)) return {};
  const std::size_t rows = data.rows.size();
  const std::size_t wanted =
      plan.HoldOutSize(rows, std::max(rows / 10, std::min<std::size_t>(rows / 5, 200)));
  Split split = data.RandomSplitter(data.rows, plan.seed()).HoldOut(wanted);
  if (split.validation.size() == 0) {
    context.diagnostics.push_back(NoteOnNoHoldOut(data.groups && wanted > 0 ? "groups" : "rows"));
  }
  return split;
}

// Scores a sample of the training rows. After a time limit, the sample takes about half a second.
Evaluation ScoreTraining(const Trainer& trainer, const ModelImpl& model, bool out_of_time) {
  constexpr std::size_t kMostRows = 20'000;
  constexpr std::size_t kFewestRows = 128;
  const Dataset& data = trainer.data();
  const auto score = [&](std::size_t most) {
    return ScoreRows(model, data.table, data.rows.Sample(most), trainer.context().pool);
  };
  if (!out_of_time) return score(kMostRows);
  const Stopwatch clock;
  score(kFewestRows);
  return score(kFewestRows *
               static_cast<std::size_t>(std::clamp(0.5 / clock.Seconds(), 1.0, 16.0)));
}

void AddScores(const Trainer& trainer, const FitResult& fit, Trained& trained) {
  const TrainOptions& options = trainer.plan().options();
  const bool inner = trainer.plan().is_inner();
  Scorer scorer(*fit.model);
  if (trainer.validation_rows().size() > 0) {
    scorer.Add(trainer.validation_table(), trainer.validation_rows(), trainer.context().pool);
  } else if (fit.out_of_fold_rows.size() > 0 && (inner || !options.select)) {
    scorer.Add(trainer.data().table, fit.out_of_fold_rows, fit.out_of_fold);
    trained.out_of_fold = true;
  } else {
    if (trainer.member_folds() && !options.select) {
      trainer.context().diagnostics.push_back(
          NoteOnNoHoldOut(trainer.data().groups ? "groups" : "rows of each class"));
    }
    if (!inner && options.scores_training) {
      trained.training =
          ScoreTraining(trainer, *fit.model, fit.report.stop == StopReason::kTimeLimit);
    }
    return;
  }
  scorer.Calibrate(options.threshold_for, fit.model->info().targets);
  trained.validation = ScoresOf(scorer, trainer.validation_table().source());
}

// Fits again on all the rows. The new model keeps the score, threshold and intervals of the one in
// `scored`, and replaces that one only if its fit is not cut short.
void Refit(const TrainPlan& plan, RunContext& context, const Dataset& data, bool member_folds,
           Trained& scored) try {
  if (scored.fit.stop != StopReason::kTimeLimit) {
    const Split all;
    Trainer trainer(plan, context, data, all, {.member_folds = member_folds});
    trainer.CheckForLeaks(true);
    FitResult fit = FitWithRestarts(trainer);
    if (fit.report.stop == StopReason::kInterrupted) throw Interrupted();
    if (fit.report.stop != StopReason::kTimeLimit) {
      CopyCalibration(scored.model.info().targets, fit.model->info().targets);
      Trained refitted = Unscored(fit, scored.source, scored.rows);
      refitted.validation = std::move(scored.validation);
      refitted.refitted = true;
      scored = std::move(refitted);
      return;
    }
  }
  AddDiagnostic(scored, Note("no-time-to-refit",
                             "had no time to fit again, so the model lacks the validation rows"));
} catch (const Interrupted&) {
  scored.fit.stop = StopReason::kInterrupted;
}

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

// Adds a run's score to the summary, and returns its loss.
double RecordScore(const Trainer& trainer, const FitResult& fit, Restarts& summary) {
  constexpr std::size_t kMostTrainingRows = 20'000;
  const bool validates = trainer.stops_on_validation();
  const bool in_folds = fit.out_of_fold_rows.size() > 0;
  const Table& table = validates ? trainer.validation_table() : trainer.data().table;
  const Rows rows = validates  ? trainer.validation_rows()
                    : in_folds ? fit.out_of_fold_rows
                               : trainer.training_rows().Sample(kMostTrainingRows);
  const Preprocessing& preprocessing = trainer.preprocessing();
  const SelectionMetric metric = preprocessing.MetricFor(
      trainer.plan(), ReadTargets(table, preprocessing.encoders.targets, {}), rows);
  const double loss = metric.Loss(
      in_folds ? fit.out_of_fold : fit.model->PredictQuietly(table, rows, trainer.context().pool));
  summary.metric = metric.NameOfScore();
  summary.scores.push_back(metric.ScoreOf(loss));
  return loss;
}

FitResult FitRepeatedly(const Trainer& trainer, std::size_t runs) {
  const Stopwatch clock;
  const std::uint64_t seed = trainer.plan().seed();
  const bool mixes = trainer.plan().options().mixes_restarts;
  std::vector<FitResult> kept;  // the best run so far, or all the runs if they are to be averaged
  double least_loss = std::numeric_limits<double>::infinity();
  Restarts summary;
  std::size_t diverged = 0;
  std::exception_ptr error;
  std::optional<StopReason> cut;
  for (std::size_t run = 0; run < runs && !cut; ++run) {
    FitRequest request{run == 0 ? seed : Random(seed, Purpose::kRestart, run).Bits(),
                       trainer.context().TimeLeft()};
    if (request.seconds) *request.seconds /= static_cast<double>(runs - run);
    if (run > 0 && request.seconds.value_or(1) <= 0) {
      cut = StopReason::kTimeLimit;
      break;
    }
    try {
      FitResult fit = trainer.Fit(request);
      if (kept.empty()) kept.push_back(fit);  // so that a cancelled call still has a model
      if (fit.report.stop == StopReason::kInterrupted) throw Interrupted();
      const double loss = RecordScore(trainer, fit, summary);
      if (mixes && summary.scores.size() > 1) {
        kept.push_back(std::move(fit));
      } else if (!mixes && loss < least_loss) {
        least_loss = loss;
        kept[0] = std::move(fit);
        summary.kept = summary.scores.size() - 1;
      }
    } catch (const Diverged&) {
      error = std::current_exception();
      ++diverged;
    } catch (const Interrupted&) {
      error = std::current_exception();
      cut = StopReason::kInterrupted;
    }
  }
  if (kept.empty()) std::rethrow_exception(error);

  FitResult fit = AverageOfFits(std::move(kept));
  fit.report.seconds = clock.Seconds();
  fit.report.stop = cut.value_or(fit.report.stop);
  if (cut) fit.model->info().stop_reason = Name(*cut);
  fit.progressive.reset();  // the score of the luckiest run would be biased
  fit.restarts = std::move(summary);
  if (diverged > 0) {
    fit.diagnostics.push_back(
        Note("diverged-restarts", "passed over {} that diverged", Count(diverged, "run")));
  }
  return fit;
}

}  // namespace

Trained FitAndScore(const TrainPlan& plan, RunContext& context, const Dataset& data) {
  const bool member_folds = plan.traits().validation == ValidationUse::kFolds &&
                            std::holds_alternative<std::monostate>(plan.options().validation) &&
                            data.rows.size() >= kFewestRowsToSplit;
  const Split split = HoldOut(plan, context, data, member_folds);
  const bool holds_out = split.validation.size() > 0;
  const bool refits = holds_out && (member_folds || !plan.traits().UsesValidation());

  // A refit selects its features again, so it needs some of the time for that.
  auto trainer = std::make_unique<Trainer>(plan, context, data, split,
                                           TrainerSetup{member_folds, refits ? 0.25 : 0.5});
  trainer->CheckForLeaks(trainer->validation_rows().size() > 0 || member_folds ||
                         plan.options().scores_training);
  Trained trained = Score(*trainer, FitWithRestarts(*trainer));
  trainer.reset();  // frees the encoded rows before a refit encodes its own
  if (refits && trained.fit.stop != StopReason::kInterrupted) {
    Refit(plan, context, data, member_folds, trained);
  }
  return trained;
}

Trained InnerFit(const TrainPlan& plan, const Dataset& data, std::optional<double> seconds,
                 const Control& control) {
  constexpr double kLeastSeconds = 1e-3;
  RunContext context(control, seconds ? std::optional(std::max(*seconds, kLeastSeconds)) : seconds);
  Trained trained = FitAndScore(plan, context, data);
  context.pool.StopIfCancelled();
  PrependDiagnostics(trained, context.diagnostics);
  return trained;
}

Trained Score(const Trainer& trainer, const FitResult& fit) {
  const Table& table = trainer.data().table;
  Trained trained = Unscored(fit, table.source(), table.rows());
  try {
    if (fit.report.stop != StopReason::kInterrupted) AddScores(trainer, fit, trained);
  } catch (const Interrupted&) {
    trained.fit.stop = StopReason::kInterrupted;
  }
  return trained;
}

Trained Unscored(const FitResult& fit, const Source& source, std::size_t rows) {
  return WithDiagnostics(Trained{.model = Model(fit.model),
                                 .source = source,
                                 .rows = rows,
                                 .fit = fit.report,
                                 .progressive = fit.progressive,
                                 .restarts = fit.restarts,
                                 .support = fit.support},
                         fit.diagnostics);
}

Evaluation ScoresOf(const PredictionScorer& scorer, const Source& source) {
  Evaluation evaluation = scorer.Finish(source);
  TakeDiagnostics(evaluation);
  return evaluation;
}

Evaluation ScoreRows(const ModelImpl& model, const Table& table, const Rows& rows,
                     ThreadPool& pool) {
  Scorer scorer(model);
  scorer.Add(table, rows, pool);
  return ScoresOf(scorer, table.source());
}

Diagnostic NoteOnNoHoldOut(std::string_view what) {
  return Note("nothing-held-out", "held nothing out, since there are too few {}", what);
}

void PrependDiagnostics(Trained& trained, const Diagnostics& earlier) {
  const Diagnostics own = TakeDiagnostics(trained);
  AddDiagnostics(trained, earlier);
  AddDiagnostics(trained, own);
}

FitResult FitWithRestarts(const Trainer& trainer) {
  const TrainPlan& plan = trainer.plan();
  FitResult fit = plan.options().restarts > 1
                      ? FitRepeatedly(trainer, plan.options().restarts)
                      : trainer.Fit({plan.seed(), trainer.context().TimeLeft()});
  const Diagnostics& earlier = trainer.preprocessing().diagnostics;
  fit.diagnostics.insert(fit.diagnostics.begin(), earlier.begin(), earlier.end());
  return fit;
}

}  // namespace lamella
