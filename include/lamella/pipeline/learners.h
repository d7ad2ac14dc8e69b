#pragma once

#include <string>
#include <vector>

namespace lamella {

struct OptionInfo {
  std::string name;
  std::string placeholder;  // what the value looks like; empty for a flag
  std::string help;
  std::string defaults;  // such as "relu", or "mlp: silu; backprop: relu"
};

// The names that TrainOptions::learner takes.
std::vector<std::string> LearnerNames();

// The options that any learner has, each once.
std::vector<OptionInfo> LearnerOptions();

}  // namespace lamella
