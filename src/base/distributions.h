#pragma once

// Probability functions, for predicted distributions and for the statistical tests in reports and
// data checks.

#include <cstddef>
#include <span>

namespace lamella {

// The standard normal distribution.
double NormalDensity(double z);
double NormalCdf(double z);
double NormalQuantile(double level);

double Digamma(double x);

// Returns log P(X = count) for a negative binomial X with the variance mean + dispersion * mean^2,
// or for a Poisson X if the dispersion is 0. Requires mean > 0. The count need not be whole.
double CountLogProbability(double count, double mean, double dispersion);

// Returns P(X >= successes) for a binomial X. Requires 0 < probability < 1.
double BinomialTail(std::size_t successes, std::size_t trials, double probability);

// Returns the two-sided p-value P(|T| > |t|) of Student's t distribution.
double StudentTails(double t, std::size_t degrees_of_freedom);

// Returns the p-value of Nadeau and Bengio's corrected resampled t-test, given the difference
// between two models' scores on each fold. Folds share training rows, so the plain paired t-test is
// overconfident. `ratio` is a fold's number of test rows over its number of training rows.
double CorrectedPValue(std::span<const double> differences, double ratio);

}  // namespace lamella
