#pragma once

// The online learners' ways to change the weights of one target.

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
#include "linear/convex/design.h"
#include "linear/predictor.h"

namespace lamella::linear {

// Each rule reads those that it has a use for.
struct RuleOptions {
  std::optional<double> learning_rate;
  double bias = 1;
  bool average = false;
  bool one_vs_rest = false;
  std::optional<double> min_improvement;
  std::int64_t patience = 5;
  std::int64_t batch = 1;
  double tolerance = 1e-9;
  double largest_size = std::numeric_limits<double>::infinity();  // that lowers an adaptive rate
  Link link = Link::kScores;
  double factor = 2;
  std::optional<double> threshold;
  bool eliminate = false;
  bool negations = false;

  [[nodiscard]] bool logistic() const { return link != Link::kScores; }
};

// What one row has to teach.
struct Lesson {
  Row x;
  float target;
  double weight = 0;  // over the mean. With none, the row teaches nothing
  bool scored = false;
  double weight_among_rest = weight;  // without that of its class, for the units of other classes
};

class Rule {
 public:
  virtual ~Rule() = default;

  // Learns from a row, and returns whether the weights changed. If the row is scored, `sums` gets
  // what the model that it would have saved gave for it just before.
  virtual bool Learn(const Lesson& lesson, std::span<double> sums) = 0;

  // Asks for the memory that a row will soon need.
  virtual void Expect(const Row& /*x*/) const {}

  // Takes the step of a batch that is not full. Returns whether the weights changed.
  virtual bool Flush() { return false; }

  // Returns a reason if another epoch would bring nothing.
  virtual std::optional<StopReason> EndEpoch() = 0;

  // How many times its loss on some rows exceeds that of no weights, if the rule can diverge.
  [[nodiscard]] virtual double Excess(std::span<const Lesson> /*lessons*/) const { return 0; }

  // Without its state.
  [[nodiscard]] virtual Head Snapshot() const = 0;

  // As a textbook has them: for each input, and then for each further one, a weight for each unit.
  virtual std::span<double> weights() = 0;

  // All that it needs to go on.
  struct Part {
    std::string name;
    std::span<double> values;
    bool required = true;  // or else it can start afresh, when other options give it another size
  };
  virtual std::vector<Part> state() = 0;

  // Call this after writing to the state.
  virtual void Resume() {}

  // What else it needs to go on with the same run, between epochs.
  virtual void CarryRest(Archive& archive) = 0;
};

std::unique_ptr<Rule> MakePerceptronRule(const RuleOptions& options, std::size_t inputs,
                                         std::size_t classes);
std::unique_ptr<Rule> MakeWinnowRule(const RuleOptions& options, std::size_t inputs,
                                     std::size_t classes);
std::unique_ptr<Rule> MakeDeltaRule(const RuleOptions& options, std::size_t inputs,
                                    std::size_t classes);

// From weights whose last input is the constant `bias`.
inline Head HeadOf(std::size_t classes, std::span<const double> weights, double bias) {
  const auto own = weights.first(weights.size() - UnitsFor(classes));
  Head head{classes, {own.begin(), own.end()}};
  for (const double weight : weights.last(UnitsFor(classes))) head.biases.push_back(bias * weight);
  return head;
}

// sums = x . weights, for weights whose last input is the constant `bias`.
inline void SumWithBias(const Row& x, std::span<const double> weights, double bias,
                        std::span<double> sums) {
  std::ranges::fill(sums, 0);
  SumInputs(x, weights.data(), sums);
  for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += bias * weights.last(sums.size())[k];
}

}  // namespace lamella::linear
