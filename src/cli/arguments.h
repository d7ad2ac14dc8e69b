#pragma once

// Puts declared options on a CLI11 command. CLI11 only collects the words; the declarations parse
// them, so the command line follows the same rules as the library.

#include <CLI/App.hpp>
#include <string>
#include <vector>

#include "lamella/lamella.h"

namespace lamella::cli {

// Lays out --help, with the help for each option wrapped beneath it.
void UseWrappedHelp(CLI::App& app);

// The fields that the options are bound to must outlive parsing.
void AddOptions(CLI::App& command, const std::string& group, const std::vector<Option>& options);

// Those that are given go into `settings`, for the chosen learner to check.
void AddLearnerOptions(CLI::App& command, Settings& settings);

// Throws UsageError for the first word that parsing left over, with the likeliest intention.
void RefuseLeftovers(const CLI::App& command);

}  // namespace lamella::cli
