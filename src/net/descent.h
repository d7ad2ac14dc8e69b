#pragma once

#include "base/aligned.h"
#include "features/examples.h"
#include "lamella/learner/fit_report.h"
#include "learner/learner.h"
#include "net/network.h"
#include "net/options.h"

namespace lamella::net {

struct Descended {
  Floats parameters;  // empty if the run never had sound ones
  FitReport report;
};

// Gradient descent from the given parameters. It returns those of the epoch with the best
// validation loss or, without validation rows, the last. After divergence it returns the best that
// were sound. Requires that no option is still "auto".
Descended Descend(const Network& network, Floats parameters, const Options& options,
                  const Examples& training, const Examples* validation, const FitContext& context);

}  // namespace lamella::net
