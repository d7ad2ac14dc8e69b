#pragma once

// Generates the manual page and the shells' completions. `app` must have the options of all its
// commands declared.

#include <CLI/App.hpp>
#include <string>
#include <string_view>

namespace lamella::cli {

// Returns the page in roff. An option that is described earlier in the page is only named.
std::string ManualPage(const CLI::App& app);

// Throws UsageError unless the shell is bash, zsh or fish.
std::string Completions(const CLI::App& app, std::string_view shell);

}  // namespace lamella::cli
