#include "pipeline/train/fit_and_score.h"

#include <algorithm>
#include <utility>

#include "base/diagnostics.h"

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

}  // namespace lamella
