#include "base/parallel/balancer.h"

#include <algorithm>
#include <cmath>

namespace lamella {

Balancer::Balancer(std::size_t threads) {
  const auto edge = [&](std::size_t i) {
    return static_cast<double>(i) / static_cast<double>(threads);
  };
  for (std::size_t i = 0; i < threads; ++i) members_.push_back({edge(i), edge(i + 1)});
}

IndexRange Balancer::ShareOf(std::size_t thread, std::size_t count) const {
  const auto at = [&](double fraction) {
    return static_cast<std::size_t>(std::lround(fraction * static_cast<double>(count)));
  };
  return {at(members_[thread].begin), at(members_[thread].end)};
}

void Balancer::Rebalance() {
  constexpr double kGain = 0.25;
  constexpr double kMostChange = 0.05;  // so that one interruption does not upset the shares
  const auto threads = static_cast<double>(members_.size());
  double mean = 0;
  for (const Member& member : members_) mean += member.seconds / threads;
  if (mean == 0) return;

  double total = 0;
  for (Member& member : members_) {
    const double change =
        std::clamp(kGain * (1 - member.seconds / mean), -kMostChange, kMostChange);
    const double size = std::max((member.end - member.begin) * (1 + change), 0.25 / threads);
    member.begin = total;
    member.end = total += size;
  }
  for (Member& member : members_) {
    member.begin /= total;
    member.end /= total;
  }
}

}  // namespace lamella
