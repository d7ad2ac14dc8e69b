#include "base/parallel/load_balancer.h"

#include <algorithm>
#include <cmath>

namespace lamella {

LoadBalancer::LoadBalancer(std::size_t threads) {
  const auto edge = [&](std::size_t i) {
    return static_cast<double>(i) / static_cast<double>(threads);
  };
  for (std::size_t i = 0; i < threads; ++i) slots_.push_back({edge(i), edge(i + 1)});
}

IndexRange LoadBalancer::RangeOf(std::size_t thread, std::size_t count) const {
  const auto at = [&](double fraction) {
    return static_cast<std::size_t>(std::lround(fraction * static_cast<double>(count)));
  };
  return {at(slots_[thread].begin), at(slots_[thread].end)};
}

void LoadBalancer::Rebalance() {
  constexpr double kGain = 0.25;
  constexpr double kMaxChange = 0.05;  // so that one preemption does not upset the ranges
  const auto threads = static_cast<double>(slots_.size());
  double mean = 0;
  for (const Slot& slot : slots_) mean += slot.seconds / threads;
  if (mean == 0) return;

  double total = 0;
  for (Slot& slot : slots_) {
    const double change = std::clamp(kGain * (1 - slot.seconds / mean), -kMaxChange, kMaxChange);
    const double size = std::max((slot.end - slot.begin) * (1 + change), 0.25 / threads);
    slot.begin = total;
    slot.end = total += size;
  }
  for (Slot& slot : slots_) {
    slot.begin /= total;
    slot.end /= total;
  }
}

}  // namespace lamella
