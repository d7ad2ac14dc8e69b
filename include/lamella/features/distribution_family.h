#pragma once

// The families of distributions that a model can predict for a regression target.

#include <string_view>

namespace lamella {

enum class DistributionFamily {
  // The learner gives only a value. The size and shape of the errors come from held-out rows.
  kPoint,
  // As kPoint, but the learner also estimates the size of each row's error.
  kLocationScale,
  kNormal,
  kMixture,    // of normal distributions
  kQuantiles,  // at fixed levels, with no assumption about the shape
  kPoisson,
  kNegativeBinomial,
};

// Returns the family's name as a model file spells it, such as "negative-binomial".
std::string_view Name(DistributionFamily family);

constexpr bool IsNormalMixture(DistributionFamily family) {
  return family == DistributionFamily::kNormal || family == DistributionFamily::kMixture;
}

constexpr bool IsForCounts(DistributionFamily family) {
  return family == DistributionFamily::kPoisson || family == DistributionFamily::kNegativeBinomial;
}

// Whether the learner predicts a spread of its own for each row, of a continuous distribution.
constexpr bool HasLearnedSpread(DistributionFamily family) {
  return family != DistributionFamily::kPoint && !IsForCounts(family);
}

}  // namespace lamella
