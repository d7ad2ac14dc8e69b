#pragma once

// Lists the learners and their options, so that a front end can offer them, and show their help,
// without naming any learner itself.

#include <string>
#include <string_view>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

struct OptionInfo {
  std::string name;
  std::string placeholder;  // what the value looks like; empty for a flag
  std::string help;
  std::string defaults;  // such as "relu", or "mlp: silu; backprop: relu"
  ValueType type;
};

// Describes an option, taking its current value as the default. The result does not refer to the
// field that the option is bound to.
inline OptionInfo InfoOf(const Option& option) {
  return {option.name, option.placeholder, option.help, option.get(), option.type};
}

// The options of one family of learners.
struct OptionGroup {
  std::string family;  // such as "Networks"
  std::vector<OptionInfo> options;
};

// The names that TrainOptions::learner takes.
std::vector<std::string> LearnerNames();

// Declares --learner for a command that takes several learners.
Option BindLearners(std::vector<std::string>& learners, std::string help);

// Returns the options of one learner, with its defaults. `settings` matter only where they choose
// between learners of the same name, as "stream" does for logistic. Throws UsageError if there is
// no such learner.
std::vector<OptionInfo> OptionsOfLearner(std::string_view name, const Settings& settings = {});

// Returns the options of each family of learners. Two families may give one name different
// meanings.
std::vector<OptionGroup> LearnerOptions();

}  // namespace lamella
