#pragma once

// Scores accumulates the metrics that LIBSVM's programs print: accuracy, mean squared error and the
// squared correlation coefficient. It takes one row at a time, by Welford's method.

#include <cstddef>

namespace lamella::libsvm {

class Scores {
 public:
  void Add(double predicted, double actual) {
    const auto count = static_cast<double>(++rows_);
    correct_ += predicted == actual ? 1 : 0;
    squared_errors_ += (predicted - actual) * (predicted - actual);
    const double p = predicted - mean_predicted_;
    const double a = actual - mean_actual_;
    mean_predicted_ += p / count;
    mean_actual_ += a / count;
    pp_ += p * (predicted - mean_predicted_);
    pa_ += p * (actual - mean_actual_);
    aa_ += a * (actual - mean_actual_);
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t correct() const { return correct_; }
  [[nodiscard]] double Percent() const {
    return 100 * static_cast<double>(correct_) / static_cast<double>(rows_);
  }
  [[nodiscard]] double MeanSquaredError() const {
    return squared_errors_ / static_cast<double>(rows_);
  }
  [[nodiscard]] double SquaredCorrelation() const { return pa_ * pa_ / (pp_ * aa_); }

 private:
  std::size_t rows_ = 0;
  std::size_t correct_ = 0;
  double squared_errors_ = 0;
  double mean_predicted_ = 0;
  double mean_actual_ = 0;
  double pp_ = 0;  // sums of products of deviations: p is predicted, and a is actual
  double pa_ = 0;
  double aa_ = 0;
};

// LIBSVM prints this text, followed by sigma, for a regression model with probabilities.
inline constexpr const char* kLaplaceLines =
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma=";

}  // namespace lamella::libsvm
