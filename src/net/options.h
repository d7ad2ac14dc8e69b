#pragma once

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

namespace lamella::net {

using kernels::Activation;

enum class Loss { kSquared, kCrossEntropy };
enum class OutputActivation { kLinear, kSigmoid, kTanh, kSoftmax, kThreshold };
enum class OptimizerKind { kSgd, kAdam, kAdamW };
enum class Schedule { kConstant, kDecay, kInverseScaling, kAdaptive };
enum class Preset { kFast, kBalanced, kBest };

inline constexpr std::size_t kMaxMembers = 64;
inline constexpr double kMaxUnits = 65'536;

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

// An empty optional is "auto". The values here are those of `backprop`.
struct Options {
  std::optional<Preset> preset;  // only mlp has one
  std::optional<std::int64_t> members = 1;
  std::optional<bool> twins = false;
  std::optional<std::size_t> embedding = 0;
  double bend = 1;
  std::optional<std::vector<std::size_t>> hidden;
  std::optional<std::vector<std::size_t>> smooth_hidden;
  std::string net;  // the text of a Blueprint
  std::optional<Activation> activation;
  std::optional<OutputActivation> output_activation;
  std::optional<Loss> loss;
  std::optional<double> initial_range;
  std::optional<double> slope_weight;
  bool autoencode = false;
  std::optional<double> nu;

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
  double weight_penalty = 0;
  std::optional<double> dropout = 0;
  std::optional<double> label_smoothing = 0;
  double averaging = 0;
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

  // Throws UsageError if some are at odds with one another.
  void Check() const;

  [[nodiscard]] bool HasStages() const { return grow > 0 || prune > 0; }
};

// The members that are alike, and so hold out different folds. Requires that neither is "auto".
inline std::int64_t GroupSize(const Options& options) {
  return *options.members / (*options.twins ? 2 : 1);
}

}  // namespace lamella::net
