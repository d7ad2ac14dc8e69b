// The section on a classifier's decision rule, and on what its decisions cost.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/append.h"
#include "base/strings.h"
#include "report/html/mean.h"
#include "report/html/sections/sections.h"

namespace lamella::report {
namespace {

using enum Cell::Look;
using Mark = Series::Mark;

// Returns the costs under which a threshold has the least expected cost, with 1 for a false
// positive. A threshold of 0 or 1 has none.
std::vector<double> ImpliedCosts(const Threshold& threshold) {
  const auto [positive, probability] = threshold;
  if (!(probability > 1e-100 && probability < 1)) return {};
  std::vector<double> costs = {0, 1, 1, 0};
  costs[2 * positive + 1 - positive] = (1 - probability) / probability;
  return costs;
}

// Returns the threshold that decides as the costs of two classes do, unless they favour an error.
std::optional<Threshold> ImpliedThreshold(std::span<const double> costs, std::size_t positive) {
  const auto regret = [&](std::size_t actual) {
    return costs[2 * actual + 1 - actual] - costs[2 * actual + actual];
  };
  if (regret(0) <= 0 || regret(1) <= 0) return std::nullopt;
  return Threshold{positive, regret(1 - positive) / (regret(0) + regret(1))};
}

// Prices decisions on the report's rows. A row of a class that the model lacks has no weight.
struct RowCosts {
  RowCosts(const Analysis& analysis, std::span<const double> given)
      : matrix(given),
        classes(analysis.info().classes.size()),
        actual(analysis.actual().values),
        weights(analysis.actual().weights.begin(), analysis.actual().weights.end()) {
    for (std::size_t row = 0; row < weights.size(); ++row) {
      if (actual[row] < 0) weights[row] = 0;
    }
  }

  double operator()(std::size_t row, std::size_t predicted) const {
    if (actual[row] < 0) return 0;
    return matrix[static_cast<std::size_t>(actual[row]) * classes + predicted];
  }

  std::span<const double> matrix;  // as TargetInfo::costs
  std::size_t classes;
  std::span<const double> actual;
  std::vector<double> weights;
};

std::string RuleOf(const Analysis& analysis, const std::optional<Threshold>& threshold) {
  const TargetInfo& target = analysis.info();
  const std::string by_threshold =
      threshold
          ? fmt::format("{} at a probability of {} or more",
                        Quoted(target.classes[threshold->of_class]), Number(threshold->probability))
          : "";
  if (!target.threshold) {
    return "The model predicts the class with the least expected cost" +
           (threshold ? ", which is " + by_threshold : "") + ".";
  }
  std::string text = "The model predicts " + by_threshold + ".";
  if (!analysis.model.info().preparation.contains("threshold")) {
    text += " That threshold was tuned on the rows that training held out, so those flatter it.";
  }
  if (!target.costs.empty()) text += " The costs only score its decisions.";
  return text;
}

void AddExpectedCost(const Analysis& analysis, const RowCosts& costs, Page& page) {
  const TargetPredictions& predicted = analysis.predicted();
  const std::vector<float> shares(analysis.encoder().baseline.begin(),
                                  analysis.encoder().baseline.end());
  const std::size_t guess = CheapestClass(shares, costs.matrix);
  const std::string guessing = "always guessing " + Quoted(analysis.info().classes[guess]);
  const auto own = [&](std::size_t row) { return costs(row, predicted.labels[row]); };
  const Mean cost(costs.weights, own);
  const Mean baseline(costs.weights, [&](std::size_t row) { return costs(row, guess); });
  const Mean lead(costs.weights, [&](std::size_t row) { return costs(row, guess) - own(row); });
  const Mean plain(costs.weights, [&](std::size_t row) {
    const auto scores =
        std::span(ClassScoresIn(predicted)).subspan(row * costs.classes, costs.classes);
    return costs(row, ChosenClass(scores, {}, {}));
  });
  const bool clear = lead.IsClearlyNotZero();
  page.Paragraph(fmt::format(
      "Its decisions cost {} for each {} here, on average. That is {} {}, the cheapest guess by "
      "the classes' shares in training.{}",
      Number(cost.value, 3), UnitOf(analysis.model.info()), Comparison(lead.value, clear), guessing,
      std::ranges::min(costs.actual) < 0
          ? " Rows of a class that the model does not know have no cost, and are left out."
          : ""));
  const double least = std::ranges::min(costs.matrix);
  page.Cards({{"Expected cost", Number(cost.value, 3),
               cost.rows >= kFewestRows && cost.error > 1e-9 * std::abs(cost.value)
                   ? fmt::format("95% interval: {} to {}",
                                 Number(std::max(cost.value - kZ * cost.error, least), 3),
                                 Number(cost.value + kZ * cost.error, 3))
                   : "too few rows or errors for an interval"},
              {"Without the rule", Number(plain.value, 3), "predicting the most probable class"},
              {"Baseline", Number(baseline.value, 3), guessing, !clear || lead.value < 0}});
}

// Lists the pairs of classes that add most to the expected cost, in either direction.
void AddCostTable(const Analysis& analysis, const RowCosts& costs, Page& page) {
  const std::vector<std::vector<double>>& confusion =
      analysis.scores<ClassScores>().model.confusion;
  const std::vector<std::string>& names = analysis.info().classes;
  const std::size_t classes = costs.classes;
  const double total = std::accumulate(costs.weights.begin(), costs.weights.end(), 0.0);
  const auto count = [&](std::size_t pair) { return confusion[pair / classes][pair % classes]; };
  const auto part = [&](std::size_t pair) { return costs.matrix[pair] * (count(pair) / total); };
  std::vector<std::size_t> pairs(classes * classes);
  std::iota(pairs.begin(), pairs.end(), 0);
  std::erase_if(pairs, [&](std::size_t pair) {
    return costs.matrix[pair] == 0 && pair / classes == pair % classes;
  });
  std::ranges::stable_sort(pairs, std::greater(), [&](std::size_t pair) {
    return std::pair(std::abs(part(pair)), std::abs(costs.matrix[pair]));
  });
  constexpr std::size_t kMostPairs = 20;
  const bool all = pairs.size() <= kMostPairs;
  if (!all) pairs.resize(kMostPairs);
  const auto cells_of = [&](std::size_t pair) -> Cells {
    return {{Brief(names[pair / classes])},
            {Brief(names[pair % classes])},
            {Number(costs.matrix[pair]), kNumber},
            {Number(count(pair)), kNumber},
            {Number(part(pair), 3), kNumber}};
  };
  page.Table(all ? "Where the cost comes from" : "Where most of the cost comes from",
             {{"Actual"},
              {"Predicted"},
              {"Cost", kNumber},
              {"Rows", kNumber},
              {"Part of the expected cost", kNumber}},
             Mapped(pairs, cells_of));
}

Chart CostByThreshold(const Analysis& analysis, const RowCosts& costs, const Threshold& threshold) {
  constexpr std::size_t kSteps = 200;
  const std::size_t positive = threshold.of_class;
  const double total = std::accumulate(costs.weights.begin(), costs.weights.end(), 0.0);
  // At a threshold of 0 every row is positive. Each turns negative once the threshold passes it.
  std::vector<double> changes(kSteps + 2);
  double own = 0;
  for (std::size_t row = 0; row < costs.weights.size(); ++row) {
    const double share = costs.weights[row] / total;
    const double probability = analysis.predicted().probabilities[2 * row + positive];
    changes[0] += share * costs(row, positive);
    changes.at(static_cast<std::size_t>(probability * kSteps) + 1) +=
        share * (costs(row, 1 - positive) - costs(row, positive));
    own += share * costs(row, analysis.predicted().labels[row]);
  }
  Series curve{"", Mark::kLine, std::vector<Point>(kSteps + 1)};
  double cost = 0;
  for (std::size_t step = 0; step <= kSteps; ++step) {
    cost += changes[step];
    curve.points[step] = {static_cast<double>(step) / kSteps, cost};
  }
  return {
      "Cost by threshold",
      "The lowest point is fitted to these rows, so it would cost more on others.",
      ShareAxis("threshold for " + Quoted(analysis.info().classes[positive])),
      {"expected cost"},
      {std::move(curve), {"the model's threshold", Mark::kDots, {{threshold.probability, own}}}}};
}

}  // namespace

void AddDecisions(const Analysis& analysis, Page& page) {
  const TargetInfo& target = analysis.info();
  if (!target.threshold && target.costs.empty()) return;
  std::optional<Threshold> threshold = target.threshold;
  if (!threshold && target.classes.size() == 2) {
    threshold = ImpliedThreshold(target.costs, analysis.ClassesToShow(1)[0]);
  }
  page.Section("Decisions");
  page.Paragraph(RuleOf(analysis, threshold));
  std::vector<double> matrix = target.costs;
  if (matrix.empty() && threshold) {
    matrix = ImpliedCosts(*threshold);
    if (matrix.empty()) return;
    page.Paragraph(fmt::format(
        "No costs were given, so those below are the ones that the threshold implies: 1 for "
        "wrongly predicting {}, and {} for missing it.",
        Quoted(target.classes[threshold->of_class]), Number(matrix[1] * matrix[2])));
  }
  const RowCosts costs(analysis, matrix);
  AddExpectedCost(analysis, costs, page);
  AddCostTable(analysis, costs, page);
  if (threshold && analysis.model.info().has_probabilities) {
    page.Charts({CostByThreshold(analysis, costs, *threshold)});
  }
}

}  // namespace lamella::report
