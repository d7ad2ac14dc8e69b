#pragma once

// Scores accumulates the metrics that LIBSVM's programs print: accuracy, mean squared error and the
// squared correlation coefficient. It takes one row at a time, by Welford's method.

#include <cstddef>

namespace lamella::libsvm {

struct Scores {
  std::size_t rows = 0;
  std::size_t correct = 0;
  double squared_errors = 0;
  double mean_predicted = 0;
  double mean_actual = 0;
  double pp = 0;  // sums of products of deviations: p is predicted, and a is actual
  double pa = 0;
  double aa = 0;

  void Add(double predicted, double actual) {
    const auto count = static_cast<double>(++rows);
    correct += predicted == actual ? 1 : 0;
    squared_errors += (predicted - actual) * (predicted - actual);
    const double p = predicted - mean_predicted;
    const double a = actual - mean_actual;
    mean_predicted += p / count;
    mean_actual += a / count;
    pp += p * (predicted - mean_predicted);
    pa += p * (actual - mean_actual);
    aa += a * (actual - mean_actual);
  }

  [[nodiscard]] double Percent() const {
    return 100 * static_cast<double>(correct) / static_cast<double>(rows);
  }
  [[nodiscard]] double MeanSquaredError() const {
    return squared_errors / static_cast<double>(rows);
  }
  [[nodiscard]] double SquaredCorrelation() const { return pa * pa / (pp * aa); }
};

// LIBSVM prints this text, followed by sigma, for a regression model with probabilities.
inline constexpr const char* kLaplaceLines =
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma=";

}  // namespace lamella::libsvm
