#include "features/encoders/column_encoder.h"

#include <fmt/core.h>

#include <utility>

namespace lamella {

std::optional<ColumnDistribution> ColumnEncoder::DistributionOf(
    const FeatureColumn& feature, const Table& table, const Rows& rows,
    std::span<const std::string> missing) const {
  const auto numbers = feature.NumbersIn(table, missing);
  if (!numbers) return std::nullopt;
  return feature.distribution ? feature.distribution->WithSharesOf(*numbers, rows)
                              : ColumnDistribution::OfNumbers(*numbers, rows);
}

std::string HashedInputName(const std::string& column, std::size_t hash) {
  return fmt::format("{} (hash {})", column, hash);
}

InputInfo ScaledInput(std::string name, std::size_t place, const Scaler& scaler) {
  return {std::move(name), "", place, scaler.centre, scaler.scale / scaler.gain};
}

}  // namespace lamella
