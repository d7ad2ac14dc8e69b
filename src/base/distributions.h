#pragma once

#include <cstddef>
#include <span>

namespace lamella {

// The chance of at least so many hits in so many tries, each with a chance above 0 and below 1.
double BinomialTail(std::size_t hits, std::size_t tries, double chance);

// The chance that Student's t lies further from zero than this.
double StudentTails(double t, std::size_t freedom);

// The p-value for a mean difference of zero, from one difference for each fold. Folds share their
// training rows, so the plain test is far too sure. Nadeau and Bengio allow for that by the ratio
// of a fold's held-out rows to its training rows.
double CorrectedPValue(std::span<const double> differences, double ratio);

}  // namespace lamella
