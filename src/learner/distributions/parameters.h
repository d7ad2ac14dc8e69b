#pragma once

// Arithmetic on a prediction together with its distribution's parameters, which are laid out as
// features/output_spec.h lists them: changing their units, and averaging those of several models.

#include <cstddef>
#include <span>
#include <vector>

#include "ir/program.h"
#include "lamella/learner/distributions.h"

namespace lamella {

// How each of a row's outputs changes with the target. A shift by s adds s * shifts[k] to output k,
// and a change of scale multiplies the outputs whose `scales` is 1. Widening the distribution by w
// adds w * widens[k].
struct ParameterRoles {
  ParameterRoles(DistributionFamily family, std::size_t width);

  // Maps a row to the distribution of shift + factor * target.
  void Transform(std::span<double> row, double shift, double factor) const;
  [[nodiscard]] ops::Value LowerShift(ops::Value row, const ops::Operand& shift) const;
  [[nodiscard]] ops::Value LowerScale(ops::Value row, const ops::Operand& factor) const;

  std::vector<double> shifts;
  std::vector<double> scales;
  std::vector<double> widens;
};

inline Support Spanning(const Support& a, const Support& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

// Returns the family of the average of two models' predictions. Of unlike families only the
// predictions are averaged, and the scale of a kLocationScale.
DistributionFamily FamilyOfAverage(DistributionFamily a, DistributionFamily b);

// Adds share * terms to `means`, which is empty or an earlier result for the same rows. Parameters
// are averaged, but the components of mixtures are put side by side. The result has no calibration.
void AddWeighted(Distributions& means, const Distributions& terms, double share);

// These average the outputs of several models for one row, in the export IR. Class scores are
// averaged as those of kPoint are.
ops::Value LowerMixtureOfMixtures(std::span<const ops::Value> rows, std::span<const double> shares);
ops::Value LowerAverage(std::span<const ops::Value> rows,
                        std::span<const DistributionFamily> families,
                        std::span<const double> shares);

}  // namespace lamella
