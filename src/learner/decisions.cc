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
  const auto probability = [&](std::size_t row) -> double { return predicted[row][rarer]; };
  std::ranges::stable_sort(order, std::greater(), probability);

  // The first candidate is a threshold that no row reaches.
  Threshold best{rarer, std::midpoint(probability(order[0]), 1.0)};
  double best_score = 0;
  double true_positives = 0;
  double false_positives = 0;
  for (std::size_t i = 0; i + 1 < order.size() && positives > 0; ++i) {
    const double label = actual.values[order[i]];
    if (label >= 0) {
      (label == static_cast<double>(rarer) ? true_positives : false_positives) +=
          actual.weights[order[i]];
    }
    if (probability(order[i]) == probability(order[i + 1])) continue;
    // Accuracy and balanced accuracy are measured as gains over never predicting the class.
    const double score =
        aim == Aim::kF1 ? 2 * true_positives / (positives + true_positives + false_positives)
        : aim == Aim::kAccuracy ? true_positives - false_positives
                                : true_positives / positives - false_positives / negatives;
    if (score <= best_score) continue;
    best_score = score;
    best.probability = std::midpoint(probability(order[i]), probability(order[i + 1]));
  }
  return best;
}

// A new row's residual is equally likely to fall in any of the n + 1 intervals around n residuals,
// so the i-th smallest is the quantile at i / (n + 1).
std::vector<double> ErrorQuantiles(std::span<const double> predicted, const GroundTruth& actual) {
  constexpr std::size_t kMinRows = 20;
  constexpr int kSteps = 200;
  const std::size_t rows = predicted.size();
  if (rows < kMinRows) return {};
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
    const auto [next, next_weight] = errors[std::min(at + 1, rows - 1)];
    quantiles.push_back(
        std::lerp(errors[at].first, next, std::clamp((wanted - reached) / next_weight, 0.0, 1.0)));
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
