#pragma once

// OnlineOptions holds the settings of the online linear learners: the perceptron, Winnow, LMS and
// streaming logistic regression. The help text in Declare() describes each.

#include <cstdint>
#include <optional>
#include <vector>

#include "lamella/base/options.h"
#include "linear/online/update_rule.h"

namespace lamella::linear {

enum class RuleKind { kPerceptron, kWinnow, kDelta };

struct OnlineOptions {
  RuleKind kind;
  RuleOptions rule;
  std::optional<std::int64_t> epochs;
  bool keep_order = false;
  std::vector<double> initial_weights;
  bool stream = true;  // the flag that selects streaming over batch logistic regression

  // Returns the options that apply to this kind of rule.
  std::vector<Option> Declare();

  // Returns the default number of epochs. `rows` is unknown for a stream that is read only once.
  [[nodiscard]] std::int64_t EpochsFor(std::optional<std::size_t> rows, std::size_t inputs,
                                       std::size_t outputs) const;
};

}  // namespace lamella::linear
