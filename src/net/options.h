#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/bind.h"
#include "kernels/dense.h"
#include "lamella/base/options.h"

namespace lamella::net {

using kernels::Activation;

enum class Loss { kSquared, kCrossEntropy };
enum class OutputActivation { kLinear, kSigmoid, kTanh, kSoftmax };
enum class Rule { kSgd, kAdam, kAdamW };
enum class Schedule { kConstant, kDecay };
enum class Preset { kFast, kBalanced, kBest };

inline constexpr std::size_t kMostMembers = 64;

// An empty optional is "auto". The values here are those of `backprop`.
struct Options {
  std::optional<Preset> preset;  // only mlp has one
  std::optional<std::int64_t> members = 1;
  std::optional<bool> twins = false;
  std::optional<std::size_t> embedding = 0;
  double bend = 1;
  std::optional<std::vector<std::size_t>> hidden = std::vector<std::size_t>{100};
  std::optional<std::vector<std::size_t>> smooth_hidden;
  Activation activation = Activation::kRelu;
  std::optional<OutputActivation> output_activation;
  std::optional<Loss> loss;

  Rule optimizer = Rule::kAdam;
  std::optional<double> learning_rate;
  std::optional<double> momentum;
  std::optional<double> beta1;
  std::optional<double> beta2;
  Schedule schedule = Schedule::kConstant;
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
  double stop_error = 0;
  double tolerance = 0;

  std::vector<Option> Declare();
};

// The members that are alike, and so hold out different folds. Requires that neither is "auto".
inline std::int64_t BreedSize(const Options& options) {
  return *options.members / (*options.twins ? 2 : 1);
}

}  // namespace lamella::net
