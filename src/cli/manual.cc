// Generates the manual page and the shells' completions.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "cli/help.h"

namespace lamella::cli {
namespace {

constexpr std::string_view kBash = R"(_lamella() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} choices=
  if ((COMP_CWORD == 1)); then
    choices="{}"
  else
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}}" in
{}    esac
    [[ $word == -* ]] && case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _lamella lamella
)";

constexpr std::string_view kZsh = R"(#compdef lamella

if ((CURRENT == 2)); then
  compadd -- {}
  return
fi
local choices=
case "$words[2] $words[CURRENT-1]" in
{}esac
[[ $PREFIX == -* ]] && case $words[2] in
{}esac
if [[ -n $choices ]]; then compadd -- ${{=choices}}; else _files; fi
)";

std::string Replaced(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string replaced;
  for (const char& c : text) {
    replaced += escapes.contains(c) ? escapes.at(c) : std::string_view(&c, 1);
  }
  return replaced;
}

// Escapes text for roff, so that no line of it can be taken for a request.
std::string Roff(std::string_view text) {
  return "\\&" + Replaced(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\n', "\n\\&"}});
}

// Returns an option's choices, separated by spaces, or nothing if it also takes other values.
std::string ChoicesOf(const CLI::Option& option) {
  const std::string words = option.get_type_name();
  const bool listed = words.find('|') != std::string::npos &&
                      std::ranges::none_of(words, [](char c) { return c >= 'A' && c <= 'Z'; });
  return listed ? Replaced(words, {{'|', " "}}) : "";
}

std::vector<const CLI::Option*> NamedOptions(const CLI::App& command) {
  return command.get_options(
      [](const CLI::Option* option) { return !option->get_lnames().empty(); });
}

std::string FishCompletions(const CLI::App& app) {
  const auto quoted = [](std::string_view text) {
    return "'" + Replaced(text.substr(0, text.find(". ")), {{'\\', "\\\\"}, {'\'', "\\'"}}) + "'";
  };
  std::string text;
  for (const CLI::App* command : app.get_subcommands({})) {
    text += fmt::format("complete -c lamella -n __fish_use_subcommand -f -a {} -d {}\n",
                        command->get_name(), quoted(command->get_description()));
    for (const CLI::Option* option : NamedOptions(*command)) {
      const std::string choices = ChoicesOf(*option);
      text += fmt::format("complete -c lamella -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n",
                          command->get_name(), option->get_lnames()[0],
                          !choices.empty()                       ? " -x -a " + quoted(choices)
                          : option->get_items_expected_max() > 0 ? " -r"
                                                                 : "",
                          quoted(option->get_description()));
    }
  }
  return text;
}

}  // namespace

std::string ManualPage(const CLI::App& app) {
  std::string text = fmt::format(
      ".TH LAMELLA 1 \"\" \"Lamella {}\"\n.SH NAME\nlamella \\- train neural nets and SVMs on the "
      "files that you already have\n"
      ".SH SYNOPSIS\n.B lamella\n.I command\n.RI [ argument ...]\n.SH DESCRIPTION\n{}\nResults go "
      "to standard output, and progress, notes and warnings to standard "
      "error.\n.PP\n.nf\n{}\n.fi\n",
      Version(), Roff(app.get_description()), Roff(app.get_footer()));
  std::set<HelpEntry> described;
  for (const CLI::App* command : app.get_subcommands({})) {
    text += fmt::format(".SH \"lamella {}\"\n{}.\n", Roff(command->get_name()),
                        Roff(command->get_description()));
    for (HelpSection& section : SectionsOf(*command)) {
      const std::string repeats = RemoveRepeats(section, described);
      text += fmt::format(".SS {}\n", Roff(section.title));
      for (const auto& [name, value, help] : section.entries) {
        text += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", Roff(name), Roff(value), Roff(help));
      }
      if (!repeats.empty()) text += fmt::format(".PP\n{}\n", Roff(repeats));
    }
    if (command->get_group() == "Commands") {
      text += fmt::format(".PP\n.nf\n{}\n.fi\n", Roff(command->get_footer()));
    }
  }
  return text +
         ".SH \"EXIT STATUS\"\n0 on success, 1 for bad input or a failure, 2 for a wrong call, and "
         "130 after Ctrl\\-C.\n";
}

std::string Completions(const CLI::App& app, std::string_view shell) {
  if (shell == "fish") return FishCompletions(app);
  if (shell != "bash" && shell != "zsh") throw UsageError("--completion takes bash, zsh or fish");
  std::vector<std::string> commands;
  std::string values;
  std::string options;
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string& name = commands.emplace_back(command->get_name());
    std::vector<std::string> flags;
    for (const CLI::Option* option : NamedOptions(*command)) {
      const std::string& flag = flags.emplace_back("--" + option->get_lnames()[0]);
      if (const std::string choices = ChoicesOf(*option); !choices.empty()) {
        values += fmt::format("      \"{} {}\") choices=\"{}\" ;;\n", name, flag, choices);
      }
    }
    options += fmt::format("      {}) choices=\"{}\" ;;\n", name, fmt::join(flags, " "));
  }
  return fmt::format(fmt::runtime(shell == "bash" ? kBash : kZsh), fmt::join(commands, " "), values,
                     options);
}

}  // namespace lamella::cli
