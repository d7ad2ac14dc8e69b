#include "learner/decisions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace lamella {

Threshold BestThreshold(const PredictedScores& predicted, const GroundTruth& actual, Aim aim) {
  std::array<double, 2> totals{};
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    if (actual.values[row] >= 0) {
      totals.at(static_cast<std::size_t>(actual.values[row])) += actual.weights[row];
    }
  }
  const std::size_t rarer = totals[1] <= totals[0] ? 1 : 0;
  const double positives = totals.at(rarer);
  const double negatives = totals.at(1 - rarer);
  std::vector<std::size_t> order(actual.values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto chance = [&](std::size_t row) -> double { return predicted[row][rarer]; };
  std::ranges::stable_sort(order, std::greater(), chance);

  // To begin with, no row reaches it.
  Threshold best{rarer, std::midpoint(chance(order[0]), 1.0)};
  double best_score = 0;
  double hits = 0;
  double false_alarms = 0;
  for (std::size_t i = 0; i + 1 < order.size() && positives > 0; ++i) {
    const double own = actual.values[order[i]];
    if (own >= 0) {
      (own == static_cast<double>(rarer) ? hits : false_alarms) += actual.weights[order[i]];
    }
    if (chance(order[i]) == chance(order[i + 1])) continue;
    // The last two are what those scores gain over never choosing the class.
    const double score = aim == Aim::kF1         ? 2 * hits / (positives + hits + false_alarms)
                         : aim == Aim::kAccuracy ? hits - false_alarms
                                                 : hits / positives - false_alarms / negatives;
    if (score <= best_score) continue;
    best_score = score;
    best.probability = std::midpoint(chance(order[i]), chance(order[i + 1]));
  }
  return best;
}

// A new row is as likely to fall in any of the n + 1 gaps among n errors, so the i-th of them
// stands at i / (n + 1).
std::vector<double> ErrorQuantiles(std::span<const double> predicted, const GroundTruth& actual) {
  constexpr std::size_t kFewestRows = 20;
  constexpr int kSteps = 200;
  const std::size_t rows = predicted.size();
  if (rows < kFewestRows) return {};
  std::vector<std::pair<double, double>> errors(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    errors[row] = {actual.values[row] - predicted[row], actual.weights[row]};
  }
  std::ranges::sort(errors);
  const double total = std::accumulate(actual.weights.begin(), actual.weights.end(), 0.0);
  const double span = total + total / static_cast<double>(rows);
  std::vector<double> quantiles;
  std::size_t at = 0;
  double reached = errors[0].second;
  for (int step = 0; step <= kSteps; ++step) {
    const double wanted = span * step / kSteps;
    for (; at + 1 < rows && reached + errors[at + 1].second <= wanted; ++at) {
      reached += errors[at + 1].second;
    }
    const auto [next, gap] = errors[std::min(at + 1, rows - 1)];
    quantiles.push_back(
        std::lerp(errors[at].first, next, std::clamp((wanted - reached) / gap, 0.0, 1.0)));
  }
  return quantiles;
}

double QuantileOf(std::span<const double> quantiles, double level) {
  const double place = level * static_cast<double>(quantiles.size() - 1);
  return std::lerp(quantiles[static_cast<std::size_t>(place)],
                   quantiles[static_cast<std::size_t>(std::ceil(place))],
                   place - std::floor(place));
}

}  // namespace lamella
