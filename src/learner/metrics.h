#pragma once

// Classification and regression metrics, all weighted by row. ScoreClasses and ScoreRegression take
// all the predictions at once. The Running* classes take a row at a time, for streams.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/archive.h"
#include "lamella/features/threshold.h"
#include "lamella/learner/distributions.h"
#include "lamella/learner/scores.h"

namespace lamella {

// Log-loss clips probabilities to at least this.
inline constexpr double kMinProbability = 1e-15;

// The true targets of some rows, with the rows' weights. There must be at least one row.
struct GroundTruth {
  // Regression targets, or class indices. A negative index is a class that the model does not know.
  std::span<const double> values;
  std::span<const double> weights;
};

// A view of a classifier's outputs: for each row, a probability or a score for each class.
struct PredictedScores {
  const float* data;
  std::size_t classes;
  std::size_t stride;  // from one row to the next; 0 gives every row the same scores
  bool are_probabilities = true;
  std::optional<Threshold> threshold;
  // Each row's predicted class. If this is empty, ChosenClass decides.
  std::span<const std::uint32_t> chosen;
  std::span<const double> costs;  // as in TargetInfo

  std::span<const float> operator[](std::size_t row) const {
    return {data + row * stride, classes};
  }
};

// Returns the class with the least expected cost, given TargetInfo::costs.
std::size_t CheapestClass(std::span<const float> probabilities, std::span<const double> costs);

// Returns the predicted class: by the threshold or else the costs, if there are any, and otherwise
// the first of the classes with the highest score.
inline std::size_t ChosenClass(std::span<const float> scores,
                               const std::optional<Threshold>& threshold,
                               std::span<const double> costs) {
  if (threshold) {
    return scores[threshold->of_class] >= threshold->probability ? threshold->of_class
                                                                 : 1 - threshold->of_class;
  }
  if (!costs.empty()) return CheapestClass(scores, costs);
  return std::ranges::max_element(scores) - scores.begin();
}

// Accumulates every classification metric that needs no ranking, so all but AUC and average
// precision.
class RunningClassScores {
 public:
  RunningClassScores(std::size_t classes, bool of_probabilities,
                     std::optional<Threshold> threshold = {}, std::span<const double> costs = {});

  // Adds a row. `actual` is as in GroundTruth::values.
  void Add(std::span<const float> scores, double actual, double weight) {
    Add(scores, ChosenClass(scores, threshold_, costs_), actual, weight);
  }
  void Add(std::span<const float> scores, std::size_t predicted, double actual, double weight);

  // The total weight of each true class, followed by that of unknown classes.
  [[nodiscard]] std::span<const double> weights() const { return weights_; }
  [[nodiscard]] ClassScores Scores() const;

  void Serialize(Archive& archive) {
    archive.Serialize(weights_, hits_);
    if (loss_) archive.Serialize(*loss_);
    for (std::vector<double>& row : confusion_) archive.Serialize(row);
  }

 private:
  std::optional<Threshold> threshold_;
  std::vector<double> costs_;
  std::vector<double> weights_;
  std::vector<double> hits_;    // the weight of each class's rows that were predicted correctly
  std::optional<double> loss_;  // the summed log-loss, if the scores are probabilities
  std::vector<std::vector<double>> confusion_;
};

// Estimates the AUC of a stream in bounded memory, from an evenly spaced sample of each class. It
// is exact until a class outgrows its sample, so every row of a rare class counts.
class RunningAuc {
 public:
  RunningAuc(std::size_t classes, bool of_probabilities);

  void Add(std::span<const float> scores, std::size_t actual, double weight);

  // Returns nothing if only one class occurs, or if there are too many classes to sample each.
  [[nodiscard]] std::optional<double> Auc() const;

  void Serialize(Archive& archive);

 private:
  struct ClassSample {
    std::size_t seen = 0;      // rows of the class
    std::size_t stride = 1;    // one row in so many is kept
    std::vector<double> kept;  // for each kept row, its weight and then its scores
  };

  bool of_probabilities_;
  std::size_t max_rows_;  // in the sample of one class
  std::vector<ClassSample> classes_;
};

// Accumulates the regression metrics. The values must be scaled so that their squares cannot
// overflow.
class RunningRegressionScores {
 public:
  void Add(double predicted, double actual, double weight);

  // `unit` converts the added values back to the target's own units: the errors are multiplied by
  // it.
  [[nodiscard]] RegressionScores Scores(double unit) const;

  void Serialize(Archive& archive) {
    archive.Serialize(weight_, mean_, deviations_, squared_errors_, absolute_errors_);
  }

 private:
  double weight_ = 0;
  double mean_ = 0;        // of the true values
  double deviations_ = 0;  // the sum of their squared deviations from that mean
  double squared_errors_ = 0;
  double absolute_errors_ = 0;
};

ClassScores ScoreClasses(const PredictedScores& predicted, const GroundTruth& actual);

// `predicted` has a value for each row, or a single value that is used for every row.
RegressionScores ScoreRegression(std::span<const double> predicted, const GroundTruth& actual);

// Returns one row's Tweedie deviance, for a power in [1, 2], and its mean over rows. `predicted` is
// as above.
double Deviance(double power, double actual, double predicted);
double MeanDeviance(double power, std::span<const double> predicted, const GroundTruth& actual);

// Sets the CRPS, the coverage and the log-likelihood. Requires that the distributions are
// available.
void ScoreDistributions(const Distributions& predicted, const GroundTruth& actual,
                        RegressionScores& scores);

// Returns each row's pseudo-value of the AUC that ScoreClasses gives. Their weighted mean is the
// AUC, and the standard error of that mean is DeLong's. All are 0.5 if only one class occurs.
std::vector<double> AucByRow(const PredictedScores& predicted, const GroundTruth& actual);

// Returns the standard error of the AUC that random scores would have on that many rows, with the
// class frequencies of `scores.confusion`. It is infinite if fewer than two classes occur.
double AucErrorByChance(const ClassScores& scores, double rows);

// Returns by how many of those standard errors the AUC lies above 0.5.
double AucAboveChance(const ClassScores& scores, double rows);

// Returns whether the classes are imbalanced: one has at least half of the weight, and four times
// the weight of another that occurs. Accuracy then says little, since ignoring the rare class costs
// little.
bool HasRareClass(std::span<const double> class_weights);

}  // namespace lamella
