#pragma once

// The options of the neural-network learners. Options::Declare() binds each field to the option of
// the same name, and holds its help. An empty std::optional means "auto", which net/recipe.h
// resolves once the data is known.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bind.h"
#include "kernels/dense.h"
#include "lamella/base/options.h"
#include "learner/regression_loss.h"

namespace lamella::net {

using kernels::Activation;

// The first six are in the order of RegressionLoss::Kind.
enum class Loss { kSquared, kAbsolute, kHuber, kPoisson, kGamma, kTweedie, kCrossEntropy };

// Whether a loss can follow an output activation. The others are functions of a linear unit.
inline bool FollowsActivation(Loss loss) {
  return loss == Loss::kSquared || loss == Loss::kCrossEntropy;
}
enum class OutputActivation { kLinear, kSigmoid, kTanh, kSoftmax, kThreshold };
enum class OptimizerKind { kSgd, kAdam, kAdamW };
enum class Schedule { kConstant, kDecay, kInverseScaling, kAdaptive };
enum class Preset { kFast, kBalanced, kBest };

inline constexpr std::size_t kMaxMembers = 64;
inline constexpr double kMaxUnits = 65'536;  // in one layer

// The values of an enum, each with its name as an option spells it.
template <class T, std::size_t kCount>
using Names = std::array<std::pair<std::string_view, T>, kCount>;

inline constexpr Names<Activation, 6> kActivationNames = {{{"relu", Activation::kRelu},
                                                           {"silu", Activation::kSilu},
                                                           {"sigmoid", Activation::kSigmoid},
                                                           {"tanh", Activation::kTanh},
                                                           {"linear", Activation::kLinear},
                                                           {"threshold", Activation::kThreshold}}};

inline constexpr Names<OutputActivation, 5> kOutputActivationNames = {
    {{"softmax", OutputActivation::kSoftmax},
     {"sigmoid", OutputActivation::kSigmoid},
     {"tanh", OutputActivation::kTanh},
     {"linear", OutputActivation::kLinear},
     {"threshold", OutputActivation::kThreshold}}};

template <class T, std::size_t kCount>
std::string_view NameIn(const Names<T, kCount>& names, T value) {
  return std::ranges::find(names, value, &std::pair<std::string_view, T>::second)->first;
}

// The initial values are the defaults of `backprop`.
struct Options {
  std::optional<Preset> preset;  // only `mlp` has a preset
  std::optional<std::int64_t> members = 1;
  std::optional<bool> twins = false;         // whether half the members are more regularised
  std::optional<std::size_t> embedding = 0;  // the width of each column's embedding
  double bend = 1;  // scales the learning rate of the nonlinear part of a numeric embedding
  std::optional<std::vector<std::size_t>> hidden;
  std::optional<std::vector<std::size_t>> smooth_hidden;  // the hidden layers of that half
  std::string net;                                        // the text of a Blueprint
  std::optional<Activation> activation;
  std::optional<OutputActivation> output_activation;
  std::optional<Loss> loss;
  RegressionLossOptions loss_options;  // its `kind` is unused; see RegressionLoss()
  std::optional<DistributionFamily> distribution;
  std::optional<std::int64_t> components;  // of a mixture
  std::optional<double> initial_range;
  std::optional<double> slope_weight;  // of the loss on Examples::target_gradients
  bool autoencode = false;
  std::optional<double> nu;  // the fraction of rows that an autoencoder takes for outliers

  OptimizerKind optimizer = OptimizerKind::kAdam;
  std::optional<double> learning_rate;
  std::optional<double> momentum;
  std::optional<bool> nesterov;
  std::optional<double> beta1;
  std::optional<double> beta2;
  Schedule schedule = Schedule::kConstant;
  std::optional<double> power_t;
  std::optional<std::int64_t> batch = 32;
  bool keep_order = false;
  std::optional<kernels::Precision> precision;

  std::optional<double> weight_decay;
  double weight_penalty = 0;  // L2
  std::optional<double> dropout = 0;
  std::optional<double> label_smoothing = 0;
  double averaging = 0;  // the decay of the moving average of the weights
  bool calibrate = false;

  std::optional<std::int64_t> epochs = 200;
  std::optional<std::int64_t> patience;
  double min_improvement = 0;
  double stop_error = 0;
  double tolerance = 0;

  std::int64_t grow = 0;
  double prune = 0;
  bool prunes_units = false;

  std::vector<Option> Declare();

  // Throws UsageError if options conflict.
  void Check() const;

  // Returns the loss of the regression targets, with its options.
  [[nodiscard]] RegressionLossOptions RegressionLoss() const;

  // Says which targets the loss and the distribution accept, and what is predicted for them.
  void AdjustTraits(LearnerTraits& traits) const;

  // Returns whether training runs in several stages, between which the net grows or is pruned.
  [[nodiscard]] bool HasStages() const { return grow > 0 || prune > 0; }
};

// Returns the number of members in each group of the ensemble. Requires that neither `members` nor
// `twins` is "auto".
inline std::int64_t GroupSize(const Options& options) {
  return *options.members / (*options.twins ? 2 : 1);
}

}  // namespace lamella::net
