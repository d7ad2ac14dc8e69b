#pragma once

#include <optional>
#include <vector>

namespace lamella {

// All scores are weighted by the rows' weights.

struct ClassScores {
  double accuracy = 0;
  double balanced_accuracy = 0;  // the mean recall of the classes that occur
  // In nats, with probabilities of at least 1e-15. Empty if the model has none.
  std::optional<double> log_loss;
  // The mean, over the classes that occur, of each against the rest. Empty if only one occurs.
  std::optional<double> auc;
  // confusion[actual][predicted]. Empty beyond 1,000 classes.
  std::vector<std::vector<double>> confusion;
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
