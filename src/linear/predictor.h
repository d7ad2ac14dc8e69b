#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "learner/learner.h"

namespace lamella::linear {

// A quantity has one unit, and so have two classes, for the second. More have one each.
constexpr std::size_t UnitsFor(std::size_t classes) { return classes > 2 ? classes : 1; }

// What a unit should give for a row's target: the quantity, or +1 for its class and -1 for others.
constexpr double Wanted(std::size_t classes, std::size_t unit, float target) {
  if (classes == 0) return target;
  return static_cast<std::size_t>(target) == (classes == 2 ? 1 : unit) ? 1 : -1;
}

// The fitted units of one target.
struct Head {
  std::size_t classes = 0;
  std::vector<float> weights;  // inputs x units
  std::vector<double> biases;
  // By name: what the fit had to tell, and what an online learner needs to go on.
  Tensors records;
};

// Records that `inspect` shows. Each is one number, but for the last.
inline constexpr const char* kObjective = "objective";
inline constexpr const char* kGap = "gap";
inline constexpr const char* kMistakes = "mistakes";
inline constexpr const char* kDisjunction = "disjunction";  // 2 x input, + 1 if it is negated

// How the sums of a target's units become the outputs for its classes. With two classes, both kinds
// of probability are the sigmoid of the one sum.
enum class Link {
  kScores,     // the sums as they are
  kSoftmax,    // multinomial logistic regression
  kOneVsRest,  // each unit's sigmoid, scaled so that they sum to 1
};

// The option --multi-class of logistic regression.
Option BindMultiClass(Link& link);

// How inputs go in and sums come out.
struct Form {
  bool binary = false;  // as for Design
  Link link = Link::kScores;
};

// Throws Error if the weights would pass their limit, or not fit in memory at so many bytes each.
void RequireRoomForWeights(std::size_t inputs, const OutputSpecs& targets, double bytes);

// Turns the sums of a target's units into its outputs, and returns where those end.
float* WriteOutputs(std::size_t classes, std::span<const double> sums, Link link, float* out);

std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, Form form);

// Throws Error unless the tensors fit the shapes.
std::vector<Head> HeadsFrom(const Tensors& tensors, std::size_t inputs, const OutputSpecs& targets);

}  // namespace lamella::linear
