#pragma once

#include <memory>
#include <string_view>

#include "lamella/base/options.h"
#include "lamella/svm/kernel_function.h"
#include "learner/learner.h"

namespace lamella {

// Throws UsageError for an unknown name, or for settings that this learner does not take.
std::unique_ptr<Learner> MakeLearner(std::string_view name, const Settings& settings,
                                     const KernelFunction& kernel);

// Whether the learner that MakeLearner would choose has this option. It checks no setting.
bool HasOption(std::string_view name, const Settings& settings, std::string_view option);

}  // namespace lamella
