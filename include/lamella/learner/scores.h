#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace lamella {

// All scores are weighted by the rows' weights.

// How well the rarer of two classes is found.
struct RarerClass {
  std::size_t index;
  double share;      // of the rows
  double precision;  // 0 if no row is given the class
  double recall;
  double f1;
  std::optional<double> average_precision;  // over all thresholds
};

struct ClassScores {
  double accuracy = 0;
  double balanced_accuracy = 0;  // the mean recall of the classes that occur
  // In nats, with probabilities of at least 1e-15. Empty if the model has none.
  std::optional<double> log_loss;
  // The mean, over the classes that occur, of each against the rest. Empty if only one occurs.
  std::optional<double> auc;
  // confusion[actual][predicted]. Empty beyond 1,000 classes.
  std::vector<std::vector<double>> confusion;
  std::optional<RarerClass> rarer;  // among these rows, if there are two classes and it occurs
};

struct RegressionScores {
  double rmse = 0;
  double mae = 0;
  std::optional<double> r2;  // empty if the actual values are all the same
};

// Of a model that has no target.
struct OutlierScores {
  double outliers = 0;  // their share of the rows
};

}  // namespace lamella
