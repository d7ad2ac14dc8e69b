#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lamella/base/options.h"
#include "linear/online/rule.h"

namespace lamella::linear {

enum class RuleKind { kPerceptron, kWinnow, kDelta };

struct OnlineOptions {
  RuleKind kind;
  RuleOptions rule;
  std::optional<std::int64_t> epochs;
  bool keep_order = false;
  std::vector<double> initial_weights;
  bool stream = true;  // what sets this logistic regression apart from the other

  // Those that apply to its kind.
  std::vector<Option> Declare();

  // For "auto". `rows` is unknown in a pure pass.
  [[nodiscard]] std::int64_t EpochsFor(std::optional<std::size_t> rows, std::size_t inputs,
                                       std::size_t outputs) const;
};

}  // namespace lamella::linear
