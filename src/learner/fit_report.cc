#include "lamella/learner/fit_report.h"

#include <array>

namespace lamella {

std::string_view Name(StopReason reason) {
  constexpr std::array kNames = {"epochs",     "early_stopping", "small_error", "no_change",
                                 "separated",  "converged",      "step_limit",  "stalled",
                                 "time_limit", "interrupted",    "bad_input",   "diverged"};
  static_assert(kNames.size() == static_cast<std::size_t>(StopReason::kDiverged) + 1);
  return kNames.at(static_cast<std::size_t>(reason));
}

}  // namespace lamella
