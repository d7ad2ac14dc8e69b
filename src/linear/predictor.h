#pragma once

// Every linear learner produces the same predictor: one Head of weights for each target, and a Link
// from scores to outputs. A unit is one weight vector with its bias, like a row of scikit-learn's
// coef_, and its score for a row x is w . x + bias.

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "learner/learner.h"

namespace lamella::linear {

// Returns the number of units: one for regression, one for the second of two classes,
// and otherwise one for each class.
inline std::size_t UnitsFor(OutputSpec output) {
  return output.classes() > 2 ? output.classes() : 1;
}

// Returns a unit's target: the regression target, or +1 for the unit's own class and -1 for others.
inline double SignedTarget(OutputSpec output, std::size_t unit, float target) {
  if (!output.is_classification()) return target;
  return static_cast<std::size_t>(target) == (output.classes() == 2 ? 1 : unit) ? 1 : -1;
}

// The fitted units of one target.
struct Head {
  OutputSpec output = OutputSpec::Point();
  std::vector<float> weights;  // features x units
  std::vector<double> biases;
  // Further tensors to save by name: statistics of the fit, and an online learner's state.
  Tensors records;
};

// The records that `inspect` shows. The first three are single numbers.
inline constexpr const char* kObjective = "objective";
inline constexpr const char* kGap = "gap";
inline constexpr const char* kMistakes = "mistakes";
// Winnow's learned literals, each as 2 * feature, plus 1 if the feature is negated.
inline constexpr const char* kDisjunction = "disjunction";

// How a target's scores become its outputs. With two classes, both kinds of probability are the
// sigmoid of the single score. A regression target's own log link is in its OutputSpec.
enum class Link {
  kScores,     // the raw scores
  kSoftmax,    // multinomial logistic regression
  kOneVsRest,  // each unit's sigmoid, scaled so that they sum to 1
};

// Declares the option --multi-class of logistic regression.
Option BindMultiClass(Link& link);

// How a linear model treats its features and its scores.
struct LinearSpec {
  bool binary = false;  // whether features are binarised, as in DesignMatrix
  Link link = Link::kScores;
};

// Throws Error if the model would have too many weights, or they would not fit in memory at `bytes`
// each.
void RequireRoomForWeights(std::size_t inputs, const OutputSpecs& targets, double bytes);

// Writes a target's outputs for its scores to `out`, and returns the end of what it wrote.
float* WriteOutputs(OutputSpec output, std::span<const double> scores, Link link, float* out);

std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, LinearSpec spec);

// Loads the heads from a model file's tensors. Throws Error if their shapes are wrong.
std::vector<Head> HeadsFrom(const Tensors& tensors, std::size_t inputs, const OutputSpecs& targets);

}  // namespace lamella::linear
