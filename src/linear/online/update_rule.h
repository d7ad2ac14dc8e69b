#pragma once

// An UpdateRule is the algorithm of an online linear learner, such as the perceptron, Winnow or the
// delta rule. It owns the weights of one target, and updates them from one Sample at a time.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/archive.h"
#include "linear/design_matrix.h"
#include "linear/online/online_options.h"
#include "linear/predictor.h"

namespace lamella::linear {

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

// The state in which the delta rule keeps a delta that it chose itself for the Huber loss.
inline constexpr const char* kHuberDelta = "huber_delta";

class UpdateRule {
 public:
  UpdateRule(OnlineOptions options, std::size_t inputs, OutputSpec output)
      : options_(std::move(options)), output_(output), inputs_(inputs), units_(UnitsFor(output)) {}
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

 protected:
  // These two take weights whose last feature is the constant options_.bias.
  [[nodiscard]] Head HeadOf(std::span<const double> all) const {
    Head head{output_, {all.begin(), all.end() - static_cast<std::ptrdiff_t>(units_)}};
    for (const double weight : all.last(units_)) head.biases.push_back(options_.bias * weight);
    return head;
  }
  // Computes scores = x . all.
  void DotWithBias(const Row& x, std::span<const double> all, std::span<double> scores) const {
    const double bias = options_.bias;
    std::ranges::fill(scores, 0);
    AddDot(x, all.data(), scores);
    for (std::size_t k = 0; k < units_; ++k) scores[k] += bias * all.last(units_)[k];
  }

  const OnlineOptions options_;
  const OutputSpec output_;
  const std::size_t inputs_;
  const std::size_t units_;
};

std::unique_ptr<UpdateRule> MakePerceptronRule(const OnlineOptions& options, std::size_t inputs,
                                               OutputSpec output);
std::unique_ptr<UpdateRule> MakeWinnowRule(const OnlineOptions& options, std::size_t inputs,
                                           OutputSpec output);
// `sample` gives the shapes, the monotone constraints and the scale of the target.
std::unique_ptr<UpdateRule> MakeDeltaRule(const OnlineOptions& options, const Examples& sample,
                                          std::size_t target);

}  // namespace lamella::linear
