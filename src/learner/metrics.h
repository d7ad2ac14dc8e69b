#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/archive.h"
#include "lamella/learner/scores.h"
#include "lamella/learner/threshold.h"

namespace lamella {

inline constexpr double kMinProbability = 1e-15;  // that log-loss reckons with

// The actual outcomes of some rows, of which there must be at least one.
struct GroundTruth {
  std::span<const double> values;  // numbers, or indices of classes; negative for an unknown class
  std::span<const double> weights;
};

// Rows with a rating for each class. A stride of 0 gives every row the same ones.
struct PredictedScores {
  const float* data;
  std::size_t classes;
  std::size_t stride;
  bool are_probabilities = true;
  std::optional<Threshold> threshold;
  std::span<const std::uint32_t> chosen;  // each row's class, unless it follows from these

  std::span<const float> operator[](std::size_t row) const {
    return {data + row * stride, classes};
  }
};

// The best rated, and the first in a tie, unless there is a threshold.
inline std::size_t ChosenClass(std::span<const float> ratings,
                               const std::optional<Threshold>& threshold) {
  if (!threshold) return std::ranges::max_element(ratings) - ratings.begin();
  return ratings[threshold->of_class] >= threshold->probability ? threshold->of_class
                                                                : 1 - threshold->of_class;
}

// All the scores of classes but the AUC, a row at a time.
class RunningClassScores {
 public:
  RunningClassScores(std::size_t classes, bool of_probabilities,
                     std::optional<Threshold> threshold = {});

  // `actual` is as in Outcomes.
  void Add(std::span<const float> ratings, double actual, double weight) {
    Add(ratings, ChosenClass(ratings, threshold_), actual, weight);
  }
  void Add(std::span<const float> ratings, std::size_t guess, double actual, double weight);

  // Of each class, and then of unknown ones.
  [[nodiscard]] std::span<const double> weights() const { return weights_; }
  [[nodiscard]] ClassScores Scores() const;

  void Serialize(Archive& archive) {
    archive.Serialize(weights_, hits_);
    if (loss_) archive.Serialize(*loss_);
    for (std::vector<double>& row : confusion_) archive.Serialize(row);
  }

 private:
  std::optional<Threshold> threshold_;
  std::vector<double> weights_;
  std::vector<double> hits_;
  std::optional<double> loss_;
  std::vector<std::vector<double>> confusion_;
};

// Estimates the AUC of a stream in bounded memory, from an evenly spread sample of each class. It
// is exact until a class outgrows its sample, so every row of a rare class counts.
class RunningAuc {
 public:
  RunningAuc(std::size_t classes, bool of_probabilities);

  void Add(std::span<const float> ratings, std::size_t actual, double weight);

  // Nothing if only one class occurs, or if there are too many classes to keep a sample of each.
  [[nodiscard]] std::optional<double> Auc() const;

  void Serialize(Archive& archive);

 private:
  struct OfClass {
    std::size_t seen = 0;
    std::size_t stride = 1;    // one row in so many is kept
    std::vector<double> kept;  // for each of those, its weight and then its ratings
  };

  bool of_probabilities_;
  std::size_t most_rows_;  // of each class
  std::vector<OfClass> classes_;
};

// The scores of a quantity, a row at a time. The values' squares must not overflow.
class RunningRegressionScores {
 public:
  void Add(double predicted, double actual, double weight);

  // `unit` is what 1 among the values stands for.
  [[nodiscard]] RegressionScores Scores(double unit) const;

  void Serialize(Archive& archive) {
    archive.Serialize(weight_, mean_, deviations_, squares_, sizes_);
  }

 private:
  double weight_ = 0;
  double mean_ = 0;
  double deviations_ = 0;  // squared, from that mean
  double squares_ = 0;
  double sizes_ = 0;
};

ClassScores ScoreClasses(const PredictedScores& predicted, const GroundTruth& actual);

// For each row, its pseudo-value of the AUC of ScoreClasses. The weighted mean of these is the AUC,
// and the standard error of that mean is DeLong's. All are 0.5 if only one class occurs.
std::vector<double> AucByRow(const PredictedScores& predicted, const GroundTruth& actual);

// The standard error of the AUC of random ratings, on so many rows with the classes of these
// scores. It is infinite unless their confusion matrix has rows of two classes.
double AucErrorByChance(const ClassScores& scores, double rows);

// How many of those standard errors the AUC lies above 0.5.
double AucAboveChance(const ClassScores& scores, double rows);

// Whether one class has at least half of the weight, and four times that of another that occurs.
// Accuracy then says little, because ignoring the rare class costs hardly any.
bool HasRareClass(std::span<const double> class_weights);

// A single prediction stands for every row.
RegressionScores ScoreRegression(std::span<const double> predicted, const GroundTruth& actual);

}  // namespace lamella
