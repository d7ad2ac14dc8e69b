#include "features/output_spec.h"

namespace lamella {

std::string_view Name(DistributionFamily family) {
  return kFamilyNames.at(static_cast<std::size_t>(family));
}

std::size_t RegressionSpec::Parameters() const {
  if (family == DistributionFamily::kMixture) return 3 * components;
  if (family == DistributionFamily::kQuantiles) return kQuantileLevels.size();
  if (family == DistributionFamily::kLocationScale) return 2;
  return family == DistributionFamily::kPoint || family == DistributionFamily::kPoisson ? 0 : 1;
}

std::vector<IndexRange> OutputColumns(std::span<const OutputSpec> outputs, std::size_t width) {
  const std::size_t extra = (width - OutputWidth(outputs)) / outputs.size();
  std::vector<IndexRange> columns;
  columns.reserve(outputs.size());
  for (const OutputSpec& output : outputs) {
    const std::size_t begin = columns.empty() ? 0 : columns.back().end;
    columns.push_back({begin, begin + output.Width() + extra});
  }
  return columns;
}

}  // namespace lamella
