#include "base/distributions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/SpecialFunctions>

namespace lamella {

double NormalDensity(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

double NormalCdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double NormalQuantile(double level) { return Eigen::numext::ndtri(level); }

double Digamma(double x) { return Eigen::numext::digamma(x); }

// Unlike std::lgamma, Eigen's writes to no global variable, so threads may call it at once.
double CountLogProbability(double count, double mean, double dispersion) {
  using Eigen::numext::lgamma;
  const double common = count * std::log(mean) - lgamma(count + 1);
  if (dispersion == 0) return common - mean;
  const double r = 1 / dispersion;
  return common + lgamma(count + r) - lgamma(r) - count * std::log(r + mean) -
         r * std::log1p(mean / r);
}

double BinomialTail(std::size_t successes, std::size_t trials, double probability) {
  // `logarithm` is that of the probability of exactly k successes.
  double logarithm = static_cast<double>(trials) * std::log(probability);
  double sum = 0;
  for (std::size_t k = trials; k > successes; --k) {
    sum += std::exp(logarithm);
    logarithm += std::log(static_cast<double>(k) / static_cast<double>(trials - k + 1) *
                          (1 - probability) / probability);
  }
  return sum + std::exp(logarithm);
}

// This is the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.
double StudentTails(double t, std::size_t degrees_of_freedom) {
  const double angle = std::atan(std::abs(t) / std::sqrt(static_cast<double>(degrees_of_freedom)));
  const double cosine = std::cos(angle);
  const bool odd = degrees_of_freedom % 2 == 1;
  double sum = 0;
  double term = odd ? cosine : 1;
  for (std::size_t power = degrees_of_freedom % 2; power + 2 <= degrees_of_freedom; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  const double within =
      odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
  return std::max(1 - within, 0.0);
}

double CorrectedPValue(std::span<const double> differences, double ratio) {
  const auto count = static_cast<double>(differences.size());
  const double mean = std::accumulate(differences.begin(), differences.end(), 0.0) / count;
  if (mean == 0 || differences.size() < 2) return 1;
  double squares = 0;  // in units of the mean, so that they cannot overflow
  for (const double difference : differences) squares += std::pow(difference / mean - 1, 2);
  return StudentTails(1 / std::sqrt((1 / count + ratio) * squares / (count - 1)),
                      differences.size() - 1);
}

}  // namespace lamella
