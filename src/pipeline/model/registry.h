#pragma once

// Makes learners by name. registry.cc holds the one list of learners, from which the command line,
// the Python package, the model file and the common tests all take theirs.

#include <memory>
#include <string_view>

#include "lamella/base/options.h"
#include "lamella/svm/kernel_function.h"
#include "learner/learner.h"

namespace lamella {

// Returns the named learner with `settings` applied. `kernel` may be empty. Throws UsageError for
// an unknown name, or for settings that this learner does not take.
std::unique_ptr<Learner> MakeLearner(std::string_view name, const Settings& settings,
                                     const KernelFunction& kernel);

// Whether the learner that MakeLearner would choose has this option. The settings are not
// validated.
bool HasOption(std::string_view name, const Settings& settings, std::string_view option);

}  // namespace lamella
