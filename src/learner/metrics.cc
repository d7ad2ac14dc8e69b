#include "learner/metrics.h"

#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "features/scaler.h"

namespace lamella {
namespace {

constexpr double kLeastProbability = 1e-15;
constexpr std::size_t kMostClassesInConfusion = 1000;

// The chance that a row of this class has a higher rating for it than a row of another has.
// A tie counts half.
double Auc(const Ratings& predicted, const Outcomes& actual, std::size_t positive) {
  if (predicted.stride == 0) return 0.5;
  std::vector<std::pair<float, std::uint32_t>> ranked(actual.values.size());
  for (std::uint32_t row = 0; row < ranked.size(); ++row) {
    ranked[row] = {predicted[row][positive], row};
  }
  std::ranges::sort(ranked);
  double positives = 0;
  double negatives = 0;
  double area = 0;
  for (auto next = ranked.begin(); next != ranked.end();) {
    double tied_positives = 0;
    double tied_negatives = 0;
    for (const float score = next->first; next != ranked.end() && next->first == score; ++next) {
      const bool is_positive = actual.values[next->second] == static_cast<double>(positive);
      (is_positive ? tied_positives : tied_negatives) += actual.weights[next->second];
    }
    area += tied_positives * (negatives + tied_negatives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
  }
  return area / (positives * negatives);
}

double Total(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

ClassScores ScoreClasses(const Ratings& predicted, const Outcomes& actual) {
  const std::size_t classes = predicted.classes;
  ClassScores scores;
  if (classes <= kMostClassesInConfusion) {
    scores.confusion.assign(classes, std::vector<double>(classes));
  }
  std::vector<double> weights(classes + 1);  // the last is for unknown classes
  std::vector<double> hits(classes + 1);
  double loss = 0;
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    const bool known = actual.values[row] >= 0;
    const std::size_t truth = known ? static_cast<std::size_t>(actual.values[row]) : classes;
    const std::size_t guess = BestRated(predicted[row]);
    const double weight = actual.weights[row];
    const double probability = known ? predicted[row][truth] : 0;
    weights[truth] += weight;
    hits[truth] += guess == truth ? weight : 0;
    loss -= weight * std::log(std::max(probability, kLeastProbability));
    if (known && !scores.confusion.empty()) scores.confusion[truth][guess] += weight;
  }
  scores.accuracy = Total(hits) / Total(weights);
  if (predicted.are_probabilities) scores.log_loss = loss / Total(weights);

  const auto occurring = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
  std::vector<double> aucs;
  for (std::size_t k = 0; k <= classes; ++k) {
    if (weights[k] == 0) continue;
    scores.balanced_accuracy += hits[k] / weights[k] / static_cast<double>(occurring);
    if (k < classes && occurring > 1) aucs.push_back(Auc(predicted, actual, k));
  }
  if (!aucs.empty()) scores.auc = Total(aucs) / static_cast<double>(aucs.size());
  return scores;
}

RegressionScores ScoreNumbers(std::span<const double> predicted, const Outcomes& actual) {
  const double total = Total(actual.weights);
  std::vector<Weighted> values(actual.values.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    values[row] = {actual.values[row], actual.weights[row]};
  }
  const double deviation = StandardScaler(values).scale;
  double squares = 0;  // in units of that deviation, so that they cannot overflow
  RegressionScores scores;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double error = predicted[predicted.size() == 1 ? 0 : row] - values[row].value;
    squares += (error / deviation) * (error / deviation) * (values[row].weight / total);
    scores.mae += std::abs(error) * (values[row].weight / total);
  }
  scores.rmse = deviation * std::sqrt(squares);
  const auto [low, high] = std::ranges::minmax(actual.values);
  if (low < high) scores.r2 = 1 - squares;
  return scores;
}

}  // namespace lamella
