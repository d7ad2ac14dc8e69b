#pragma once

// These functions put declared options on a CLI11 command. CLI11 only collects the words; the
// declarations parse them, so the command line follows the same rules as the library.

#include <CLI/App.hpp>
#include <string>
#include <vector>

#include "lamella/lamella.h"

namespace lamella::cli {

// The CLI11 group of all the learners' options. The help lists them by family instead.
inline constexpr const char* kLearnerGroup = "Learner";

// Adds options under a heading. The fields that the options are bound to must outlive parsing.
void AddOptions(CLI::App& command, const std::string& group, const std::vector<Option>& options);

// Adds the options of all the learners. The values that are given go into `settings` as text, for
// the chosen learner to check.
void AddLearnerOptions(CLI::App& command, Settings& settings);

// Throws UsageError for the first word that parsing left over, and suggests the nearest known one.
void RefuseLeftovers(const CLI::App& command);

}  // namespace lamella::cli
