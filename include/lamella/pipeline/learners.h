#pragma once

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

// Describes an option apart from its field, whose current value is taken as the default.
inline OptionInfo InfoOf(const Option& option) {
  return {option.name, option.placeholder, option.help, option.get(), option.type};
}

struct OptionGroup {
  std::string family;  // such as "Networks"
  std::vector<OptionInfo> options;
};

// The names that TrainOptions::learner takes.
std::vector<std::string> LearnerNames();

// --learner, for a command that takes several.
Option BindLearners(std::vector<std::string>& learners, std::string help);

// The options of one learner, whose values are its defaults. `settings` matter only where they
// choose between learners of one name. Throws UsageError if there is none such.
std::vector<OptionInfo> OptionsOfLearner(std::string_view name, const Settings& settings = {});

// The options of each family of learners. Two families may give one name different meanings.
std::vector<OptionGroup> LearnerOptions();

}  // namespace lamella
