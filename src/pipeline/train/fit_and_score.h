#pragma once

// The whole procedure from a Dataset to a scored model. `train` runs it once, `cv` runs it on the
// training rows of each fold, and `tune` runs it for each trial that it finally chooses.

#include <cstddef>
#include <optional>
#include <string_view>

#include "pipeline/model/scorer.h"
#include "pipeline/train/trainer.h"

namespace lamella {

// Holds out validation rows as the plan says, fits on the others, and scores the model. If the
// learner had no use for the validation rows, it then fits again on all the rows.
Trained FitAndScore(const TrainPlan& plan, RunContext& context, const Dataset& data);

// FitAndScore with a RunContext of its own, for one of many fits that may run side by side. The
// plan must come from TrainPlan::ForInnerFit. Throws Interrupted if it is cancelled.
Trained InnerFit(const TrainPlan& plan, const Dataset& data, std::optional<double> seconds,
                 const Control& control);

// The rest are steps of FitAndScore, for the drivers that split their own rows.

// Runs the learner as often as --restarts says, sharing out the time that is left, and keeps the
// best run or averages them all. Runs are compared on the rows that chose their epoch: the
// validation rows, or else the members' folds. Without either, they are compared on training rows.
// The result also has the trainer's notes and warnings.
FitResult FitWithRestarts(const Trainer& trainer);

// Scores a fit on the trainer's validation rows, or else on its out-of-fold predictions, or else on
// its training rows. Held-out rows also give the model its decision threshold and its intervals. If
// this is cancelled, the result has no score and says so in its stop reason.
Trained Score(const Trainer& trainer, const FitResult& fit);

// The public result for a fit, without scores. `rows` is the number that were read from `source`.
Trained Unscored(const FitResult& fit, const Source& source, std::size_t rows);

// Both compute scores without notes, for rows whose encoding warnings have already been reported.
Evaluation ScoresOf(const PredictionScorer& scorer, const Source& source);
Evaluation ScoreRows(const ModelImpl& model, const Table& table, const Rows& rows,
                     ThreadPool& pool);

// Says that no rows could be held out. `what` is in short supply, such as "groups".
Diagnostic NoteOnNoHoldOut(std::string_view what);

void PrependDiagnostics(Trained& trained, const Diagnostics& earlier);

}  // namespace lamella
