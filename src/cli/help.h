#pragma once

// These functions describe the command line: the text of --help, --help-all and --learner NAME
// --help, the manual page, which lists the same sections of options, and the shells' completions.

#include <CLI/App.hpp>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/lamella.h"

namespace lamella::cli {

// A positional argument, an option or a subcommand, as the help lists it.
struct HelpEntry {
  std::string name;   // such as "-o,--output"
  std::string value;  // the placeholder and the default, such as "N [auto]"; empty for a flag
  std::string help;

  friend auto operator<=>(const HelpEntry&, const HelpEntry&) = default;
};

struct HelpSection {
  std::string title;
  std::vector<HelpEntry> entries;
};

// Returns all the arguments of a command, by group. Each family of learners has its own section,
// so an option that two families share is listed twice, with each family's help.
std::vector<HelpSection> SectionsOf(const CLI::App& command);

// Removes the options that `described` already holds with the same help, and adds the others to
// it. Returns a sentence that names the removed options, or an empty string.
std::string RemoveRepeats(HelpSection& section, std::set<HelpEntry>& described);

// Describes every argument of a command.
std::string FullHelp(const CLI::App& command);

// Describes only the `common` options, such as "--target", each by its first sentence.
std::string ShortHelp(const CLI::App& command, std::span<const std::string_view> common);

// Describes the options of the named learners. `settings` holds the learner options that were
// given, since a flag such as --stream chooses between two learners of one name.
std::string LearnerHelp(const CLI::App& command, std::span<const std::string> learners,
                        Settings settings);

// Returns the manual page in roff. An option that is described earlier in the page is only named.
// For this function and the next, `app` must have the options of all its commands declared.
std::string ManualPage(const CLI::App& app);

// Throws UsageError unless the shell is bash, zsh or fish.
std::string Completions(const CLI::App& app, std::string_view shell);

}  // namespace lamella::cli
