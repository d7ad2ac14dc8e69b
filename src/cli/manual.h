#pragma once

// The manual page and the shells' completions, from the declarations of all the commands.

#include <CLI/App.hpp>
#include <string>
#include <string_view>

namespace lamella::cli {

std::string ManualPage(const CLI::App& app);

// Throws UsageError unless the shell is bash, zsh or fish.
std::string Completions(const CLI::App& app, std::string_view shell);

}  // namespace lamella::cli
