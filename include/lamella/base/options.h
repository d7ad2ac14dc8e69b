#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace lamella {

// Option values by name, spelled as on the command line: {{"hidden", "64,64"}, {"epochs", "20"}}.
using Settings = std::map<std::string, std::string, std::less<>>;

// One option, bound to the field that holds its value. A struct of options lists its fields once,
// in Declare(); the command line, the reference page and the model file all work from that list.
struct Option {
  std::string name;
  std::string placeholder;  // what the value looks like; empty for a flag
  std::string help;
  std::function<void(std::string_view)> set;  // throws UsageError
  std::function<std::string()> get;
};

// Sets options by name. Throws UsageError for a bad value, or for a name that `owner` lacks.
void Apply(const Settings& settings, std::span<const Option> options, std::string_view owner);

// The current value of every option, in the form that Apply takes.
Settings Values(std::span<const Option> options);

}  // namespace lamella
