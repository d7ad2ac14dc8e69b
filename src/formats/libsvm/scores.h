#pragma once

#include <cstddef>

namespace lamella::libsvm {

// The scores that LIBSVM prints, gathered a row at a time by Welford's method.
class Scores {
 public:
  void Add(double predicted, double actual) {
    const auto count = static_cast<double>(++rows_);
    hits_ += predicted == actual ? 1 : 0;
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
  [[nodiscard]] std::size_t hits() const { return hits_; }
  [[nodiscard]] double Percent() const {
    return 100 * static_cast<double>(hits_) / static_cast<double>(rows_);
  }
  [[nodiscard]] double MeanSquaredError() const {
    return squared_errors_ / static_cast<double>(rows_);
  }
  [[nodiscard]] double SquaredCorrelation() const { return pa_ * pa_ / (pp_ * aa_); }

 private:
  std::size_t rows_ = 0;
  std::size_t hits_ = 0;
  double squared_errors_ = 0;
  double mean_predicted_ = 0;
  double mean_actual_ = 0;
  double pp_ = 0;  // sums of products of deviations
  double pa_ = 0;
  double aa_ = 0;
};

// It is followed by the scale.
inline constexpr const char* kLaplaceLines =
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma=";

}  // namespace lamella::libsvm
