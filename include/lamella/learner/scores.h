#pragma once

// The metrics that evaluating a model gives for one target. All are weighted by the rows' weights.

#include <cstddef>
#include <optional>
#include <vector>

namespace lamella {

// The metrics that treat the rarer of two classes as the positive class.
struct RarerClass {
  std::size_t index;  // of the class
  double share;       // the fraction of the rows that have the class
  double precision;   // 0 if the class is never predicted
  double recall;
  double f1;
  std::optional<double> average_precision;  // the area under the precision-recall curve
};

// The metrics of a classifier.
struct ClassScores {
  double accuracy = 0;
  double balanced_accuracy = 0;  // the mean recall of the classes that occur
  // In nats, with probabilities clipped to at least 1e-15. Empty if the model has no probabilities.
  std::optional<double> log_loss;
  // The area under the ROC curve, one class against the rest, averaged over the classes that occur.
  // Empty if only one class occurs.
  std::optional<double> auc;
  // confusion[actual][predicted]. Empty beyond 1,000 classes.
  std::vector<std::vector<double>> confusion;
  // For two classes, the one that is rarer among the scored rows. Empty if it never occurs.
  std::optional<RarerClass> rarer;
  std::optional<double> expected_cost;  // of a row's predicted class, if the model has costs
};

// The metrics of a regressor. The errors are in the target's own units.
struct RegressionScores {
  double rmse = 0;
  double mae = 0;
  std::optional<double> r2;        // empty if the actual values are all the same
  std::optional<double> deviance;  // the mean Poisson, gamma or Tweedie deviance, under that loss
  // These three score the predicted distributions, if there are any.
  std::optional<double> crps;
  std::optional<double> coverage;  // of the 90% interval
  std::optional<double> log_likelihood;
};

// The result for an outlier detector, which has no target.
struct OutlierScores {
  double outliers = 0;  // the fraction of the rows that it takes for outliers
};

}  // namespace lamella
