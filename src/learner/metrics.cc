#include "learner/metrics.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "features/scaler.h"

namespace lamella {
namespace {

constexpr std::size_t kMostClassesInConfusion = 1000;

// The chance that a row of this class has a higher rating for it than a row of another has.
// A tie counts half. Only the class's own rows are sorted, and the others are looked up among them.
template <class RatingOf>
double Auc(const RatingOf& rating_of, const Outcomes& actual, std::size_t positive) {
  const auto is_own = [&](std::size_t row) {
    return actual.values[row] == static_cast<double>(positive);
  };
  std::vector<std::pair<double, double>> own;
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    if (is_own(row)) own.emplace_back(rating_of(row), actual.weights[row]);
  }
  std::ranges::sort(own, std::greater());
  std::vector<double> ratings;
  std::vector<double> above = {0};  // the weight of the rows above each of those
  for (const auto& [rating, weight] : own) {
    if (ratings.empty() || rating != ratings.back()) {
      ratings.push_back(rating);
      above.push_back(above.back());
    }
    above.back() += weight;
  }
  double negatives = 0;
  double area = 0;
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    if (is_own(row)) continue;
    const double rating = rating_of(row);
    std::size_t at = 0;  // as std::lower_bound, but without a branch to mispredict
    for (std::size_t step = std::bit_floor(ratings.size()); step > 0; step /= 2) {
      const std::size_t next = std::min(at + step, ratings.size());
      at = ratings[next - 1] > rating ? next : at;
    }
    const bool tied = at < ratings.size() && ratings[at] == rating;
    area += actual.weights[row] * (above[at] + above[at + (tied ? 1 : 0)]) / 2;
    negatives += actual.weights[row];
  }
  return area / (above.back() * negatives);
}

// The mean, over the rows of a class, of its share among the rows that are rated at least as high.
template <class RatingOf>
double AveragePrecision(const RatingOf& rating_of, const Outcomes& actual, std::size_t positive) {
  std::vector<std::pair<double, std::uint32_t>> ranked(actual.values.size());
  for (std::uint32_t row = 0; row < ranked.size(); ++row) ranked[row] = {-rating_of(row), row};
  std::ranges::sort(ranked);
  double all = 0;
  double hits = 0;
  double counted = 0;
  double sum = 0;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    const std::size_t row = ranked[i].second;
    all += actual.weights[row];
    hits += actual.values[row] == static_cast<double>(positive) ? actual.weights[row] : 0;
    if (i + 1 == ranked.size() || ranked[i + 1].first != ranked[i].first) {
      sum += (hits - std::exchange(counted, hits)) * hits / all;
    }
  }
  return sum / hits;
}

double Total(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

ClassTally::ClassTally(std::size_t classes, bool of_probabilities,
                       std::optional<Threshold> threshold)
    : threshold_(threshold), weights_(classes + 1), hits_(classes + 1) {
  if (of_probabilities) loss_ = 0;
  if (classes <= kMostClassesInConfusion) confusion_.assign(classes, std::vector<double>(classes));
}

void ClassTally::Add(std::span<const float> ratings, std::size_t guess, double actual,
                     double weight) {
  const bool known = actual >= 0;
  const std::size_t truth = known ? static_cast<std::size_t>(actual) : ratings.size();
  weights_[truth] += weight;
  hits_[truth] += guess == truth ? weight : 0;
  if (loss_) {
    *loss_ -= weight * std::log(std::max<double>(known ? ratings[truth] : 0, kLeastProbability));
  }
  if (known && !confusion_.empty()) confusion_[truth][guess] += weight;
}

ClassScores ClassTally::Scores() const {
  ClassScores scores{.accuracy = Total(hits_) / Total(weights_), .confusion = confusion_};
  if (loss_) scores.log_loss = *loss_ / Total(weights_);
  const auto occurring = static_cast<double>(weights_.size() - std::ranges::count(weights_, 0));
  for (std::size_t k = 0; k < weights_.size(); ++k) {
    if (weights_[k] > 0) scores.balanced_accuracy += hits_[k] / weights_[k] / occurring;
  }
  const std::size_t rarer = weights_[1] <= weights_[0] ? 1 : 0;
  if (confusion_.size() != 2 || weights_[rarer] == 0) return scores;
  const double hits = hits_[rarer];
  const double chosen = hits + confusion_[1 - rarer][rarer];
  scores.rarer = {rarer, weights_[rarer] / Total(weights_), chosen > 0 ? hits / chosen : 0,
                  hits / weights_[rarer], 2 * hits / (chosen + weights_[rarer])};
  return scores;
}

// The mean and the deviations are kept by West's method.
void NumberTally::Add(double predicted, double actual, double weight) {
  weight_ += weight;
  const double deviation = actual - mean_;
  mean_ += deviation * (weight / weight_);
  deviations_ += weight * deviation * (actual - mean_);
  squares_ += weight * (predicted - actual) * (predicted - actual);
  sizes_ += weight * std::abs(predicted - actual);
}

RegressionScores NumberTally::Scores(double unit) const {
  RegressionScores scores{unit * std::sqrt(squares_ / weight_), unit * (sizes_ / weight_)};
  if (deviations_ > 0) scores.r2 = 1 - squares_ / deviations_;
  return scores;
}

ClassScores ScoreClasses(const Ratings& predicted, const Outcomes& actual) {
  ClassTally tally(predicted.classes, predicted.are_probabilities);
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    const std::size_t guess = predicted.chosen.empty()
                                  ? ChosenClass(predicted[row], predicted.threshold)
                                  : predicted.chosen[row];
    tally.Add(predicted[row], guess, actual.values[row], actual.weights[row]);
  }
  ClassScores scores = tally.Scores();

  const std::span<const double> weights = tally.weights();
  if (weights.size() - std::ranges::count(weights, 0) < 2) return scores;
  scores.auc = 0.5;
  if (scores.rarer) scores.rarer->average_precision = scores.rarer->share;
  if (predicted.stride == 0) return scores;
  if (predicted.classes == 2) {  // by the odds, which keep their digits at both ends
    const std::size_t rarer = weights[1] <= weights[0] ? 1 : 0;
    const auto odds = [&](std::size_t row) {
      const double own = predicted[row][rarer];
      return predicted.are_probabilities ? own / predicted[row][1 - rarer] : own;
    };
    scores.auc = Auc(odds, actual, rarer);
    if (scores.rarer) scores.rarer->average_precision = AveragePrecision(odds, actual, rarer);
    return scores;
  }
  std::vector<double> aucs;
  for (std::size_t k = 0; k < predicted.classes; ++k) {
    if (weights[k] > 0) {
      aucs.push_back(Auc([&](std::size_t row) { return predicted[row][k]; }, actual, k));
    }
  }
  scores.auc = Total(aucs) / static_cast<double>(aucs.size());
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
