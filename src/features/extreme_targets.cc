#include "features/extreme_targets.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace lamella {

std::optional<ExtremeTargets> ExtremeTargets::Find(std::span<const Weighted> values) {
  const auto rows = static_cast<double>(values.size());
  const auto tail = static_cast<std::ptrdiff_t>(std::min(std::log(rows) + 1, rows / 20));
  if (tail == 0) return std::nullopt;

  std::vector<Weighted> winsorized(values.begin(), values.end());
  const auto value_at = [&](std::vector<Weighted>::iterator rank) {
    std::ranges::nth_element(winsorized, rank, {}, &Weighted::value);
    return rank->value;
  };
  const double low = value_at(winsorized.begin() + tail);
  const double high = value_at(winsorized.end() - 1 - tail);
  if (low == high) return std::nullopt;  // the extreme values are all that there is to learn
  for (Weighted& item : winsorized) item.value = std::clamp(item.value, low, high);

  const Scaler scaler = StandardScaler(winsorized);
  if (StandardScaler(values).scale <= 2 * scaler.scale) return std::nullopt;
  const auto distance = [&](const Weighted& item) { return std::abs(item.value - scaler.centre); };
  return ExtremeTargets{scaler, scaler.scale * std::sqrt(rows / static_cast<double>(tail)),
                        std::ranges::max(values, {}, distance).value};
}

}  // namespace lamella
