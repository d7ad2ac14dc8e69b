#pragma once

// An UpdateRule is the algorithm of an online linear learner, such as the perceptron, Winnow or the
// delta rule. It owns the weights of one target, and updates them from one Sample at a time.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/bind.h"
#include "linear/design_matrix.h"
#include "linear/predictor.h"

namespace lamella::linear {

// The hyperparameters of all the rules, each of which reads only its own. online_options.cc has the
// help text for each.
struct RuleOptions {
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
  double factor = 2;
  std::optional<double> threshold;
  bool eliminate = false;
  bool negations = false;

  [[nodiscard]] bool logistic() const { return link != Link::kScores; }
};

// One training row, as a rule sees it.
struct Sample {
  Row x;
  float target;
  double weight = 0;  // relative to the mean row weight; 0 means that nothing is learned
  // Whether the caller wants the row's scores, for progressive validation.
  bool scored = false;
  // The row's weight without its class weight, for the one-vs-rest units of other classes.
  double weight_among_rest = weight;
};

class UpdateRule {
 public:
  virtual ~UpdateRule() = default;

  // Learns from a row, and returns whether the weights changed. If sample.scored, `scores` receives
  // the row's scores from before the update, as a Snapshot() would have given them.
  virtual bool Learn(const Sample& sample, std::span<double> scores) = 0;

  // Prefetches the weights that an upcoming row will use.
  virtual void PrefetchWeights(const Row& /*x*/) const {}

  // Takes the step of an incomplete batch, and returns whether the weights changed.
  virtual bool Flush() { return false; }

  // Ends an epoch, and returns a reason to stop if another would change nothing.
  virtual std::optional<StopReason> EndEpoch() = 0;

  // Returns the loss on `samples` relative to that of zero weights, or 0 if the rule cannot
  // diverge.
  [[nodiscard]] virtual double RelativeLoss(std::span<const Sample> /*samples*/) const { return 0; }

  // Returns the weights to predict with, without the arrays of state().
  [[nodiscard]] virtual Head Snapshot() const = 0;

  // Returns the current weights as features x units. The bias, or Winnow's negated features, come
  // last.
  virtual std::span<double> weights() = 0;

  // state() returns the arrays that a model file stores, so that training can continue from it.
  struct StateArray {
    std::string name;
    std::span<double> values;
    bool required = true;  // if false, a saved array of another size is ignored
  };
  virtual std::vector<StateArray> state() = 0;

  // Recomputes derived values. Call it after writing to state() or weights().
  virtual void Resume() {}

  // Saves or loads what a checkpoint between epochs needs besides state().
  virtual void SerializeRunState(Archive& archive) = 0;
};

std::unique_ptr<UpdateRule> MakePerceptronRule(const RuleOptions& options, std::size_t inputs,
                                               OutputSpec output);
std::unique_ptr<UpdateRule> MakeWinnowRule(const RuleOptions& options, std::size_t inputs,
                                           OutputSpec output);
std::unique_ptr<UpdateRule> MakeDeltaRule(const RuleOptions& options, std::size_t inputs,
                                          OutputSpec output);

// Makes a Head from weights whose last feature is the constant `bias`.
inline Head HeadOf(OutputSpec output, std::span<const double> weights, double bias) {
  const auto own = weights.first(weights.size() - UnitsFor(output));
  Head head{output, {own.begin(), own.end()}};
  for (const double weight : weights.last(UnitsFor(output))) head.biases.push_back(bias * weight);
  return head;
}

// Computes scores = x . weights, for weights whose last feature is the constant `bias`.
inline void DotWithBias(const Row& x, std::span<const double> weights, double bias,
                        std::span<double> scores) {
  std::ranges::fill(scores, 0);
  AddDot(x, weights.data(), scores);
  for (std::size_t k = 0; k < scores.size(); ++k) {
    scores[k] += bias * weights.last(scores.size())[k];
  }
}

}  // namespace lamella::linear
