#include "learner/metrics.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "base/append.h"
#include "features/scaler.h"
#include "learner/regression_loss.h"

namespace lamella {
namespace {

constexpr std::size_t kMaxClassesInConfusion = 1000;

// The limits of a RunningAuc's sample: the rows of each class, and the scores in all.
constexpr std::size_t kMinRowsSampled = 32;
constexpr std::size_t kMaxRowsSampled = 1 << 12;
constexpr std::size_t kMaxScoresSampled = 1 << 19;

// Returns the value by which rows are ranked for a class. With two probabilities it is the odds,
// which keep their precision near both 0 and 1.
double RankingKey(const PredictedScores& predicted, std::size_t row, std::size_t positive) {
  const double score = predicted[row][positive];
  return predicted.classes == 2 && predicted.are_probabilities
             ? score / predicted[row][1 - positive]
             : score;
}

struct RankingScores {
  double auc;
  double average_precision;
};

// Scores one class against the rest. The AUC is the chance that a positive row has a higher score
// than a negative row, where a tie counts half. The average precision is the mean, over the
// positive rows, of the precision at that row's score. Only the positive rows are sorted, and each
// negative row is looked up among their distinct scores.
RankingScores ScoreRanking(const PredictedScores& predicted, const GroundTruth& actual,
                           std::size_t positive) {
  const auto is_positive = [&](std::size_t row) {
    return actual.values[row] == static_cast<double>(positive);
  };
  std::vector<std::pair<double, double>> positives;
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    if (is_positive(row)) {
      positives.emplace_back(RankingKey(predicted, row, positive), actual.weights[row]);
    }
  }
  std::ranges::sort(positives, std::greater());
  std::vector<double> keys;
  std::vector<double> above = {0};  // the weight of the positives above each key, and then of all
  for (const auto& [key, weight] : positives) {
    if (keys.empty() || key != keys.back()) {
      keys.push_back(key);
      above.push_back(above.back());
    }
    above.back() += weight;
  }
  // For each key, the weight of the negatives that reach it but not the key before it.
  std::vector<double> entering(above.size());
  double negatives = 0;
  double area = 0;
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    if (is_positive(row)) continue;
    const double key = RankingKey(predicted, row, positive);
    std::size_t at = 0;  // as std::lower_bound, but without a branch to mispredict
    for (std::size_t step = std::bit_floor(keys.size()); step > 0; step /= 2) {
      const std::size_t next = std::min(at + step, keys.size());
      at = keys[next - 1] > key ? next : at;
    }
    const bool tied = at < keys.size() && keys[at] == key;
    area += actual.weights[row] * (above[at] + above[at + (tied ? 1 : 0)]) / 2;
    negatives += actual.weights[row];
    entering[at] += actual.weights[row];
  }
  double false_positives = 0;
  double precisions = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    false_positives += entering[i];
    precisions += (above[i + 1] - above[i]) * above[i + 1] / (above[i + 1] + false_positives);
  }
  return {area / (above.back() * negatives), precisions / above.back()};
}

double Total(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// Returns the classes over which the AUC is averaged, given the weight of each class and then that
// of unknown classes. Two classes have the same AUC, so the rarer stands for both. The result is
// empty if all the rows have one class.
std::vector<std::size_t> ClassesForAuc(std::span<const double> weights) {
  if (weights.size() - std::ranges::count(weights, 0) < 2) return {};
  std::vector<std::size_t> classes;
  for (std::size_t k = 0; k + 1 < weights.size(); ++k) {
    if (weights[k] > 0) classes.push_back(k);
  }
  if (weights.size() == 3 && classes.size() == 2) return {weights[1] <= weights[0] ? 1U : 0U};
  return classes;
}

// Computes each row's pseudo-value of one class's AUC, and adds `share` times it to `by_row`.
void AddAucByRow(const PredictedScores& predicted, const GroundTruth& actual, std::size_t positive,
                 double share, std::span<double> by_row) {
  const auto side_of = [&](std::size_t row) -> std::size_t {
    return actual.values[row] == static_cast<double>(positive) ? 1 : 0;
  };
  std::vector<std::pair<double, std::uint32_t>> ranked(by_row.size());
  std::array<double, 2> totals{};
  for (std::uint32_t row = 0; row < ranked.size(); ++row) {
    ranked[row] = {RankingKey(predicted, row, positive), row};
    totals.at(side_of(row)) += actual.weights[row];
  }
  std::ranges::sort(ranked);

  // A row's placement is the fraction of the other side's rows with which it is correctly ordered.
  std::vector<double> placements(by_row.size());
  std::array<double, 2> below{};
  double auc = 0;
  for (std::size_t first = 0, end = 0; first < ranked.size(); first = end) {
    std::array<double, 2> tied{};
    do {
      tied.at(side_of(ranked[end].second)) += actual.weights[ranked[end].second];
      ++end;
    } while (end < ranked.size() && ranked[end].first == ranked[first].first);
    const std::array placement = {1 - (below[1] + tied[1] / 2) / totals[1],
                                  (below[0] + tied[0] / 2) / totals[0]};
    for (std::size_t i = first; i < end; ++i) {
      placements[ranked[i].second] = placement.at(side_of(ranked[i].second));
    }
    auc += placement[1] * tied[1] / totals[1];
    below = {below[0] + tied[0], below[1] + tied[1]};
  }
  for (std::size_t row = 0; row < by_row.size(); ++row) {
    const double share_of_side = totals.at(side_of(row)) / Total(totals);
    by_row[row] += share * (auc + (placements[row] - auc) / share_of_side);
  }
}

}  // namespace

std::size_t CheapestClass(std::span<const float> probabilities, std::span<const double> costs) {
  const std::size_t classes = probabilities.size();
  std::pair<double, std::size_t> least(std::numeric_limits<double>::infinity(), 0);
  for (std::size_t predicted = 0; predicted < classes; ++predicted) {
    double expected = 0;
    for (std::size_t actual = 0; actual < classes; ++actual) {
      expected += probabilities[actual] * costs[actual * classes + predicted];
    }
    least = std::min(least, {expected, predicted});
  }
  return least.second;
}

RunningClassScores::RunningClassScores(std::size_t classes, bool of_probabilities,
                                       std::optional<Threshold> threshold,
                                       std::span<const double> costs)
    : threshold_(threshold),
      costs_(costs.begin(), costs.end()),
      weights_(classes + 1),
      hits_(classes + 1) {
  if (of_probabilities) loss_ = 0;
  if (classes <= kMaxClassesInConfusion) confusion_.assign(classes, std::vector<double>(classes));
}

void RunningClassScores::Add(std::span<const float> scores, std::size_t predicted, double actual,
                             double weight) {
  const bool known = actual >= 0;
  const std::size_t truth = known ? static_cast<std::size_t>(actual) : scores.size();
  weights_[truth] += weight;
  hits_[truth] += predicted == truth ? weight : 0;
  if (loss_) {
    *loss_ -= weight * std::log(std::max<double>(known ? scores[truth] : 0, kMinProbability));
  }
  if (known && !confusion_.empty()) confusion_[truth][predicted] += weight;
}

ClassScores RunningClassScores::Scores() const {
  ClassScores scores{.accuracy = Total(hits_) / Total(weights_), .confusion = confusion_};
  if (loss_) scores.log_loss = *loss_ / Total(weights_);
  const auto occurring = static_cast<double>(weights_.size() - std::ranges::count(weights_, 0));
  for (std::size_t k = 0; k < weights_.size(); ++k) {
    if (weights_[k] > 0) scores.balanced_accuracy += hits_[k] / weights_[k] / occurring;
  }
  // A row of a class that the model lacks has no cost, and is left out.
  const double known = Total(weights_) - weights_.back();
  for (std::size_t at = 0; at < costs_.size() && !confusion_.empty(); ++at) {
    const double weight = confusion_[at / confusion_.size()][at % confusion_.size()];
    scores.expected_cost = scores.expected_cost.value_or(0) + costs_[at] * weight / known;
  }
  const std::size_t rarer = weights_[1] <= weights_[0] ? 1 : 0;
  if (confusion_.size() != 2 || weights_[rarer] == 0) return scores;
  const double hits = hits_[rarer];
  const double chosen = hits + confusion_[1 - rarer][rarer];
  scores.rarer = {rarer, weights_[rarer] / Total(weights_), chosen > 0 ? hits / chosen : 0,
                  hits / weights_[rarer], 2 * hits / (chosen + weights_[rarer])};
  return scores;
}

RunningAuc::RunningAuc(std::size_t classes, bool of_probabilities)
    : of_probabilities_(of_probabilities),
      max_rows_(std::min(kMaxRowsSampled, std::bit_floor(kMaxScoresSampled / classes / classes))),
      classes_(max_rows_ >= kMinRowsSampled ? classes : 0) {}

void RunningAuc::Add(std::span<const float> scores, std::size_t actual, double weight) {
  if (actual >= classes_.size()) return;
  auto& [seen, stride, kept] = classes_[actual];
  if ((seen++ & (stride - 1)) != 0) return;
  const std::size_t width = 1 + scores.size();
  if (kept.size() == max_rows_ * width) {  // the sample is full, so drop every other row
    for (std::size_t row = 1; row < max_rows_ / 2; ++row) {
      std::copy_n(&kept[2 * row * width], width, &kept[row * width]);
    }
    kept.resize(kept.size() / 2);
    stride *= 2;
  }
  kept.push_back(weight);
  kept.insert(kept.end(), scores.begin(), scores.end());
}

std::optional<double> RunningAuc::Auc() const {
  const std::size_t classes = classes_.size();
  std::vector<float> scores;
  std::vector<double> values;
  std::vector<double> weights;
  for (std::size_t k = 0; k < classes; ++k) {
    const std::span<const double> kept = classes_[k].kept;
    for (std::size_t at = 0; at + classes < kept.size(); at += 1 + classes) {
      values.push_back(static_cast<double>(k));
      weights.push_back(kept[at] * static_cast<double>(classes_[k].stride));
      for (const double score : kept.subspan(at + 1, classes)) {
        scores.push_back(static_cast<float>(score));
      }
    }
  }
  if (values.empty()) return std::nullopt;
  return ScoreClasses({scores.data(), classes, classes, of_probabilities_}, {values, weights}).auc;
}

void RunningAuc::Serialize(Archive& archive) {
  for (auto& [seen, stride, kept] : classes_) {
    archive.Serialize(seen, stride);
    archive.SerializeList(kept);
  }
}

// The mean and the deviations are updated by West's weighted form of Welford's algorithm.
void RunningRegressionScores::Add(double predicted, double actual, double weight) {
  weight_ += weight;
  const double deviation = actual - mean_;
  mean_ += deviation * (weight / weight_);
  deviations_ += weight * deviation * (actual - mean_);
  squared_errors_ += weight * (predicted - actual) * (predicted - actual);
  absolute_errors_ += weight * std::abs(predicted - actual);
}

RegressionScores RunningRegressionScores::Scores(double unit) const {
  RegressionScores scores{unit * std::sqrt(squared_errors_ / weight_),
                          unit * (absolute_errors_ / weight_)};
  if (deviations_ > 0) scores.r2 = 1 - squared_errors_ / deviations_;
  return scores;
}

ClassScores ScoreClasses(const PredictedScores& predicted, const GroundTruth& actual) {
  RunningClassScores running(predicted.classes, predicted.are_probabilities, {}, predicted.costs);
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    const std::size_t guess =
        predicted.chosen.empty() ? ChosenClass(predicted[row], predicted.threshold, predicted.costs)
                                 : predicted.chosen[row];
    running.Add(predicted[row], guess, actual.values[row], actual.weights[row]);
  }
  ClassScores scores = running.Scores();

  const std::vector<std::size_t> classes = ClassesForAuc(running.weights());
  if (classes.empty()) return scores;
  scores.auc = 0.5;
  if (scores.rarer) scores.rarer->average_precision = scores.rarer->share;
  if (predicted.stride == 0) return scores;
  double total = 0;
  for (const std::size_t k : classes) {
    const RankingScores ranking = ScoreRanking(predicted, actual, k);
    total += ranking.auc;
    if (scores.rarer) scores.rarer->average_precision = ranking.average_precision;
  }
  scores.auc = total / static_cast<double>(classes.size());
  return scores;
}

std::vector<double> AucByRow(const PredictedScores& predicted, const GroundTruth& actual) {
  std::vector<double> weights(predicted.classes + 1);  // the last is for unknown classes
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    const double own = actual.values[row];
    weights[own < 0 ? predicted.classes : static_cast<std::size_t>(own)] += actual.weights[row];
  }
  const std::vector<std::size_t> classes = ClassesForAuc(weights);
  std::vector<double> by_row(actual.values.size(), classes.empty() ? 0.5 : 0);
  for (const std::size_t k : classes) {
    AddAucByRow(predicted, actual, k, 1 / static_cast<double>(classes.size()), by_row);
  }
  return by_row;
}

// With random scores, the AUC of a class with the share p has a variance of 1 / (12 n p (1 - p)).
// Of K such AUCs only K - 1 are free to vary.
double AucErrorByChance(const ClassScores& scores, double rows) {
  std::vector<double> weights = Mapped(scores.confusion, Total);
  std::erase(weights, 0);
  if (weights.size() < 2) return std::numeric_limits<double>::infinity();
  const double total = Total(weights);
  const auto count = static_cast<double>(weights.size());
  double variance = 0;
  for (const double weight : weights) {
    variance += 1 / (12 * rows * (weight / total) * (1 - weight / total)) / (count * (count - 1));
  }
  return std::sqrt(variance);
}

double AucAboveChance(const ClassScores& scores, double rows) {
  return (scores.auc.value_or(0.5) - 0.5) / AucErrorByChance(scores, rows);
}

bool HasRareClass(std::span<const double> class_weights) {
  constexpr double kImbalance = 4;
  const double commonest = class_weights.empty() ? 0 : std::ranges::max(class_weights);
  const auto is_rare = [&](double weight) {
    return weight > 0 && kImbalance * weight <= commonest;
  };
  return 2 * commonest >= Total(class_weights) && std::ranges::any_of(class_weights, is_rare);
}

// A model without a log link may predict a mean that is not above zero, which counts as tiny.
double Deviance(double power, double actual, double predicted) {
  constexpr double kLeastMean = 1e-30;
  return 2 * HalfDeviance(power, actual, std::log(std::max(predicted, kLeastMean))).value;
}

double MeanDeviance(double power, std::span<const double> predicted, const GroundTruth& actual) {
  double sum = 0;
  for (std::size_t row = 0; row < actual.values.size(); ++row) {
    sum += actual.weights[row] *
           Deviance(power, actual.values[row], predicted[predicted.size() == 1 ? 0 : row]);
  }
  return sum / Total(actual.weights);
}

void ScoreDistributions(const Distributions& predicted, const GroundTruth& actual,
                        RegressionScores& scores) {
  constexpr double kCoverage = 0.9;
  const double total = Total(actual.weights);
  const auto mean = [&](std::span<const double> by_row) {
    double sum = 0;
    for (std::size_t row = 0; row < by_row.size(); ++row) {
      sum += by_row[row] * (actual.weights[row] / total);
    }
    return sum;
  };
  scores.crps = mean(predicted.Crps(actual.values));
  scores.log_likelihood = mean(predicted.LogLikelihood(actual.values));
  const auto [lower, upper] = predicted.Interval(kCoverage);
  double covered = 0;
  for (std::size_t row = 0; row < lower.size(); ++row) {
    const double value = actual.values[row];
    covered += value >= lower[row] && value <= upper[row] ? actual.weights[row] : 0;
  }
  scores.coverage = covered / total;
}

RegressionScores ScoreRegression(std::span<const double> predicted, const GroundTruth& actual) {
  const double total = Total(actual.weights);
  std::vector<WeightedValue> values(actual.values.size());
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
