#include "cli/help.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "cli/arguments.h"

namespace lamella::cli {
namespace {

constexpr std::size_t kWidth = 80;
constexpr std::size_t kBeneath = 6;  // the indent of help that starts on the line below its option
constexpr std::size_t kBeside = 28;  // the indent of help that starts on its option's own line

HelpEntry EntryOf(std::string name, const std::string& placeholder, const std::string& defaults,
                  std::string help) {
  const bool has_default = !placeholder.empty() && !defaults.empty();
  return {std::move(name), placeholder + (has_default ? " [" + defaults + "]" : ""),
          std::move(help)};
}

HelpSection SectionOf(std::string title, const std::vector<OptionInfo>& options) {
  HelpSection section{std::move(title)};
  for (const OptionInfo& own : options) {
    section.entries.push_back(EntryOf("--" + own.name, own.placeholder, own.defaults, own.help));
  }
  return section;
}

// Wraps `text` at an indent. It starts on the line of `label` if the label ends before the indent.
std::string Wrapped(std::string label, const std::string& text, std::size_t indent) {
  std::string lines;
  std::string line = std::move(label);
  if (line.size() + 2 > indent) lines = std::exchange(line, "") + "\n";
  line.resize(indent - 1, ' ');
  std::istringstream words(text);
  for (std::string word; words >> word; line += " " + word) {
    if (line.size() + word.size() >= kWidth) {
      lines += std::exchange(line, std::string(indent - 1, ' ')) + "\n";
    }
  }
  return lines + line + "\n";
}

std::string Text(const HelpSection& section, std::size_t indent) {
  std::string text = "\n" + section.title + ":\n";
  for (const auto& [name, value, help] : section.entries) {
    text += Wrapped(fmt::format("  {}{}{}", name, value.empty() ? "" : " ", value), help, indent);
  }
  return text;
}

std::string Usage(const CLI::App& command) {
  std::string usage =
      command.get_parent() == nullptr ? "COMMAND [OPTIONS]" : command.get_name() + " [OPTIONS]";
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) usage += " " + option->get_name(/*positional=*/true);
  }
  return fmt::format("{}\nUsage: lamella {}\n", command.get_description(), usage);
}

}  // namespace

std::vector<HelpSection> SectionsOf(const CLI::App& command) {
  std::vector<HelpSection> sections = {{"Arguments"}};
  const auto add = [&](const std::string& title, HelpEntry entry) {
    if (std::ranges::count(sections, title, &HelpSection::title) == 0) sections.push_back({title});
    std::ranges::find(sections, title, &HelpSection::title)->entries.push_back(std::move(entry));
  };
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    add(subcommand->get_group(), {subcommand->get_name(), "", subcommand->get_description()});
  }
  bool has_learners = false;
  for (const CLI::Option* option : command.get_options()) {
    const bool positional = option->get_positional();
    const bool takes_value = !positional && option->get_items_expected_max() > 0;
    if (option->get_group() == kLearnerGroup) {
      has_learners = true;
      continue;
    }
    add(positional ? "Arguments" : option->get_group(),
        EntryOf(option->get_name(positional, /*all_options=*/!positional),
                takes_value ? option->get_type_name() : "", option->get_default_str(),
                option->get_description()));
  }
  if (has_learners) {
    for (const auto& [family, options] : LearnerOptions()) {
      sections.push_back(SectionOf(family, options));
    }
  }
  std::erase_if(sections, [](const HelpSection& section) { return section.entries.empty(); });
  return sections;
}

std::string RemoveRepeats(HelpSection& section, std::set<HelpEntry>& described) {
  std::vector<std::string> repeated;
  std::erase_if(section.entries, [&](const HelpEntry& entry) {
    if (!entry.name.starts_with('-') || described.insert(entry).second) return false;
    repeated.push_back(entry.name);
    return true;
  });
  return repeated.empty() ? "" : fmt::format("As above: {}.", fmt::join(repeated, " "));
}

std::string FullHelp(const CLI::App& command) {
  std::string text = Usage(command);
  std::set<HelpEntry> described;
  for (HelpSection& section : SectionsOf(command)) {
    const std::string repeats = RemoveRepeats(section, described);
    text += Text(section, command.get_parent() == nullptr ? kBeside : kBeneath);
    if (!repeats.empty()) text += Wrapped("", repeats, 2);
  }
  return text + "\n" + command.get_footer() + "\n";
}

std::string ShortHelp(const CLI::App& command, std::span<const std::string_view> common) {
  std::string text = Usage(command);
  std::set<std::string_view> wanted(common.begin(), common.end());
  for (HelpSection& section : SectionsOf(command)) {
    std::erase_if(section.entries, [&](const HelpEntry& entry) {
      return entry.name.starts_with('-') && wanted.erase(entry.name) == 0;
    });
    for (HelpEntry& entry : section.entries) {
      const std::size_t end = entry.help.find(". ");
      if (end != std::string::npos) entry.help.resize(end + 1);
      if (entry.value.ends_with(" [auto]")) entry.value.resize(entry.value.rfind(' '));
    }
    if (!section.entries.empty()) text += Text(section, kBeside);
  }
  return fmt::format("{}\n{}\n{}", text, command.get_footer(),
                     Text({"More help",
                           {{"--learner NAME --help", "", "The options of one learner."},
                            {"--help-all", "", "Every option, in full."}}},
                          kBeside));
}

std::string LearnerHelp(const CLI::App& command, std::span<const std::string> learners,
                        Settings settings) {
  // Any other setting would be shown as if it were the default.
  std::erase_if(settings, [](const auto& setting) { return setting.second != "true"; });
  std::string text = Usage(command);
  for (const std::string& learner : learners) {
    text += Text(SectionOf("Options of " + learner, OptionsOfLearner(learner, settings)), kBeneath);
  }
  return fmt::format("{}\nlamella {} --help-all has the options that all learners share.\n", text,
                     command.get_name());
}

}  // namespace lamella::cli
