#pragma once

#include <cstdint>
#include <span>

#include "features/examples.h"
#include "lamella/learner/fit_report.h"
#include "learner/learner.h"
#include "net/breed.h"

namespace lamella::net {

struct Descended {
  FitReport report;
  LossCurves curves;
  OutOfFold out_of_fold;
};

// Gradient descent for each member of an ensemble. With `folds`, member k of each breed holds out
// fold k. Otherwise all of them have all the rows, and are judged on `validation`, which may be
// null.
//
// Each breed gets the parameters of the epoch with the best held-out loss or, without such rows,
// the last. After divergence it gets the best that were sound, which may be none. Requires that no
// option is still "auto".
Descended Descend(std::span<Breed> breeds, const Examples& training,
                  std::span<const std::uint8_t> folds, const Examples* validation,
                  const FitContext& context);

}  // namespace lamella::net
