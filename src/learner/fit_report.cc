#include "lamella/learner/fit_report.h"

namespace lamella {

std::string_view Name(StopReason reason) {
  switch (reason) {
    case StopReason::kEpochs:
      return "epochs";
    case StopReason::kEarlyStopping:
      return "early_stopping";
    case StopReason::kSmallError:
      return "small_error";
    case StopReason::kNoChange:
      return "no_change";
    case StopReason::kSeparated:
      return "separated";
    case StopReason::kBadInput:
      return "bad_input";
    case StopReason::kConverged:
      return "converged";
    case StopReason::kStepLimit:
      return "step_limit";
    case StopReason::kStalled:
      return "stalled";
    case StopReason::kTimeLimit:
      return "time_limit";
    case StopReason::kInterrupted:
      return "interrupted";
    case StopReason::kDiverged:
      break;
  }
  return "diverged";
}

}  // namespace lamella
