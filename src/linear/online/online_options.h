#pragma once

// OnlineOptions holds the settings of the online linear learners: the perceptron, Winnow, LMS and
// streaming logistic regression. The help text in Declare() describes each.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "lamella/base/options.h"
#include "learner/regression_loss.h"
#include "linear/predictor.h"

namespace lamella::linear {

enum class RuleKind { kPerceptron, kWinnow, kDelta };

struct OnlineOptions {
  RuleKind kind = RuleKind::kPerceptron;
  std::optional<std::int64_t> epochs;
  bool keep_order = false;
  std::vector<double> initial_weights;
  bool stream = true;  // the flag that selects streaming over batch logistic regression

  // The hyperparameters of the update rules, each of which reads only its own.
  std::optional<double> learning_rate;
  double bias = 1;
  bool average = false;
  bool one_vs_rest = false;
  std::optional<double> min_improvement;
  std::int64_t patience = 5;
  std::int64_t batch = 1;
  double tolerance = 1e-9;
  // Adaptive learning rates treat a feature's magnitude as at most this.
  double largest_size = std::numeric_limits<double>::infinity();
  Link link = Link::kScores;
  RegressionLossOptions loss;  // of LMS
  double factor = 2;
  std::optional<double> threshold;
  bool eliminate = false;
  bool negations = false;

  [[nodiscard]] bool logistic() const { return link != Link::kScores; }

  // Returns the options that apply to this kind of rule.
  std::vector<Option> Declare();

  // Returns the default number of epochs. `rows` is unknown for a stream that is read only once.
  [[nodiscard]] std::int64_t EpochsFor(std::optional<std::size_t> rows, std::size_t inputs,
                                       std::size_t outputs) const;
};

}  // namespace lamella::linear
