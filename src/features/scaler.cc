#include "features/scaler.h"

namespace lamella {
namespace {

// A weighted quantile in linear time: the least value at which the cumulative weight reaches
// `weight`.
double Select(std::span<WeightedValue> values, double weight) {
  while (values.size() > 1) {
    const std::size_t half = values.size() / 2;
    std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2, {},
                             &WeightedValue::value);
    const double below = TotalWeight(values.first(half));
    values = below >= weight ? values.first(half) : values.subspan(half);
    if (below < weight) weight -= below;
  }
  return values[0].value;
}

}  // namespace

double TotalWeight(std::span<const WeightedValue> values) {
  double total = 0;
  for (const WeightedValue& item : values) total += item.weight;
  return total;
}

Scaler StandardScaler(std::span<const WeightedValue> values) {
  const double total = TotalWeight(values);
  const double origin = values[0].value;  // so that equal values have exactly that mean
  double mean = 0;
  double unit = 0;  // so that squares neither overflow nor vanish
  for (const auto& [value, weight] : values) {
    mean += (value - origin) * (weight / total);
    unit = std::max(unit, std::abs(value - origin));
  }
  if (unit == 0 || !std::isfinite(unit)) return {origin, std::max(1.0, std::min(unit, 1e308))};
  double variance = 0;
  for (const auto& [value, weight] : values) {
    const double deviation = (value - origin - mean) / unit;
    variance += deviation * deviation * (weight / total);
  }
  const double deviation = unit * std::sqrt(variance);
  return {origin + mean, deviation > 0 ? deviation : unit};
}

Scaler ResistantScaler(std::span<WeightedValue> values) {
  const Scaler standard = StandardScaler(values);
  const double median = Select(values, TotalWeight(values) / 2);
  for (WeightedValue& item : values) item.value = std::abs(item.value - median);
  const auto apart =
      std::ranges::partition(values, [](const WeightedValue& item) { return item.value == 0; });
  if (apart.empty()) return standard;
  const double limit = 3 * Select(apart, TotalWeight(apart) / 2);
  return standard.scale <= limit ? standard : Scaler{median, limit};
}

Scaler RobustScaler(std::span<WeightedValue> values) {
  constexpr double kQuartileRangeOfNormal = 1.349;
  const double total = TotalWeight(values);
  const double range = Select(values, total * 0.75) - Select(values, total * 0.25);
  const bool usable = range > 0 && std::isfinite(range);
  const double scale = usable ? range / kQuartileRangeOfNormal : StandardScaler(values).scale;
  Scaler scaler{Select(values, total / 2), scale, true};

  constexpr double kLargestMeanSquare = 2;
  double mean_square = 0;
  for (const auto& [value, weight] : values) {
    mean_square += std::pow(scaler(value), 2) * (weight / total);
  }
  if (mean_square > kLargestMeanSquare) scaler.gain = std::sqrt(kLargestMeanSquare / mean_square);
  return scaler;
}

}  // namespace lamella
