#include "linear/offset.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

namespace lamella::linear {

Absorbed AbsorbOffset(const Examples& examples, std::size_t row, std::size_t target, double shift) {
  const double y = examples.TargetsOf(row)[target];
  const std::optional<double> power = examples.outputs[target].regression().power;
  if (!power) return {y - shift, 1};
  const double offset = examples.inputs.LogExposure(row) + shift;
  // The gamma loss has no value at zero, so a rate must not underflow as a float.
  const double rate = std::clamp<double>(y * std::exp(-offset), y > 0 ? FLT_MIN : 0, FLT_MAX);
  return {rate, std::exp((2 - *power) * offset)};
}

double ConstantScore(const Examples& examples, std::size_t target) {
  std::vector<std::pair<double, double>> weighted;  // each target, and its weight
  weighted.reserve(examples.rows());
  double sum = 0;
  double total = 0;
  for (std::size_t row = 0; row < examples.rows(); ++row) {
    const auto [value, factor] = AbsorbOffset(examples, row, target);
    const double weight = factor * examples.Weight(row);
    if (weight == 0) continue;
    weighted.emplace_back(value, weight);
    sum += weight * value;
    total += weight;
  }
  if (examples.outputs[target].regression().power) return sum > 0 ? std::log(sum / total) : 0;
  std::ranges::sort(weighted);
  for (double below = 0; const auto& [value, weight] : weighted) {
    below += weight;
    if (2 * below >= total) return value;
  }
  return 0;
}

}  // namespace lamella::linear
