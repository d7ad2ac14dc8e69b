#include "cli/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace lamella::cli {
namespace {

void Add(CLI::App& command, const std::string& group, const OptionInfo& option,
         const std::function<void(const std::string&)>& set) {
  const std::string flag = "--" + option.name;
  if (option.type.kind == ValueKind::kFlag) {
    const auto turn_on = [set] { set("true"); };
    command.add_flag_callback(flag, turn_on, option.help)->group(group);
    return;
  }
  // A repeated option adds to a list of names, and replaces any other value.
  const bool adds = option.placeholder.ends_with(",...");
  const auto take = [set, adds](const CLI::results_t& given) {
    set(adds ? fmt::to_string(fmt::join(given, ",")) : given.back());
    return true;
  };
  command.add_option(flag, take, option.help)
      ->group(group)
      ->type_name(option.placeholder)
      ->default_str(option.defaults)
      ->take_all();
}

std::size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void AddOptions(CLI::App& command, const std::string& group, const std::vector<Option>& options) {
  for (const Option& option : options) Add(command, group, InfoOf(option), option.set);
}

void AddLearnerOptions(CLI::App& command, Settings& settings) {
  for (const OptionGroup& family : LearnerOptions()) {
    for (const OptionInfo& option : family.options) {
      if (command.get_option_no_throw("--" + option.name) != nullptr) continue;
      Add(command, kLearnerGroup, option,
          [&settings, name = option.name](const std::string& value) { settings[name] = value; });
    }
  }
}

void RefuseLeftovers(const CLI::App& command) {
  const std::vector<std::string> leftovers = command.remaining();
  const auto leftover =
      std::ranges::find_if(leftovers, [](const auto& word) { return word != "--"; });
  if (leftover == leftovers.end()) return;
  const std::string word = leftover->substr(0, leftover->find('='));
  const bool top = command.get_parent() == nullptr;
  std::vector<std::string> known;
  for (const CLI::App* other : command.get_subcommands({})) known.push_back(other->get_name());
  for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
  const auto distance = [&](const std::string& name) { return EditDistance(word, name); };
  const std::string nearest = std::ranges::min(known, {}, distance);

  const std::string name = top ? "lamella" : "lamella " + command.get_name();
  const std::string_view fault = word.starts_with('-') ? "has no option"
                                 : top                 ? "has no command"
                                                       : "takes no further argument";
  throw UsageError(fmt::format("{} {} '{}'; {}", name, fault, word,
                               distance(nearest) <= 2 && word.size() > 3
                                   ? fmt::format("did you mean {}?", nearest)
                                   : fmt::format("see {} --help", name)));
}

}  // namespace lamella::cli
