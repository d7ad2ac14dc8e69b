#pragma once

#include "base/aligned.h"
#include "features/examples.h"
#include "lamella/learner/fit_report.h"
#include "learner/learner.h"
#include "net/network.h"
#include "net/options.h"

namespace lamella::net {

struct Descended {
  std::vector<Floats> members;  // none if the run never had sound ones
  FitReport report;
  OutOfFold out_of_fold;
};

// Gradient descent for each member of an ensemble. With `folds`, each member or pair of twins holds
// out one. Otherwise all of them have all the rows, and are judged on `validation`, which may be
// null.
//
// It returns the parameters of the epoch with the best held-out loss or, without such rows, the
// last. After divergence it returns the best that were sound. Requires that no option is still
// "auto".
Descended Descend(const Network& network, const Options& options, const Examples& training,
                  std::span<const std::uint8_t> folds, const Examples* validation,
                  const FitContext& context);

}  // namespace lamella::net
