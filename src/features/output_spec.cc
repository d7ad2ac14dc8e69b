#include "features/output_spec.h"

namespace lamella {

std::string_view Name(DistributionFamily family) {
  return kFamilyNames.at(static_cast<std::size_t>(family));
}

std::size_t RegressionSpec::Parameters() const {
  if (family == DistributionFamily::kMixture) return 3 * components;
  if (family == DistributionFamily::kQuantiles) return kQuantileLevels.size();
  return family == DistributionFamily::kPoint || family == DistributionFamily::kPoisson ? 0 : 1;
}

}  // namespace lamella
