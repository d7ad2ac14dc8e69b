#pragma once

#include <cstdint>
#include <span>

#include "features/examples.h"
#include "lamella/learner/fit_report.h"
#include "learner/learner.h"
#include "net/train/objective.h"
#include "net/train/tracer.h"

namespace lamella::net {

struct TrainingResult {
  FitReport report;
  LossCurves curves;
  OutOfFold out_of_fold;
};

// Gradient descent for each member of an ensemble. With `folds`, member k of each cohort holds out
// fold k. Otherwise all of them have all the rows, and are judged on `validation`, which may be
// null.
//
// Each cohort gets the parameters of the epoch with the best held-out loss or, without such rows,
// the last. After divergence it gets the best that were sound, which may be none. A cohort that has
// members goes on from them. Requires that no option is still "auto". `tracer` may be null.
TrainingResult TrainEnsemble(std::span<const MemberGroup> cohorts, const Examples& training,
                             std::span<const std::uint8_t> folds, const Examples* validation,
                             const FitContext& context, Tracer* tracer);

}  // namespace lamella::net
