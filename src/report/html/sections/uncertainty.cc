// The section that checks a regression's predicted distributions against the actual values.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "base/append.h"
#include "learner/distributions/calibration.h"
#include "learner/distributions/family.h"
#include "report/html/mean.h"
#include "report/html/sections/sections.h"

namespace lamella::report {
namespace {

using enum Cell::Look;
using Mark = Series::Mark;

constexpr double kCoverage = 0.9;
constexpr std::size_t kGroups = 5;
constexpr long kFewestRowsToCheck = 20;  // of which the interval should miss two

// One row's actual value, beside its predicted distribution.
struct Outcome {
  double prediction;
  double weight;
  // The probability of a value under the actual one, and of one up to it. They differ where that
  // value has a probability of its own, as a count does, or an end of the support.
  double under;
  double up_to;
  bool impossible;  // whether the distribution rules the actual value out
  // The rest are of the 90% interval, with both its ends.
  bool covered;
  double probability;  // which a point mass at an end takes above 90%
  double width;

  [[nodiscard]] bool OnPointMass() const { return up_to - under > 1e-6; }
};

// Returns the rows by rising prediction.
std::vector<Outcome> OutcomesOf(const Analysis& analysis) {
  const GroundTruth actual = analysis.actual();
  const Distributions& distributions = analysis.predicted().distributions;
  const Intervals intervals = distributions.Interval(kCoverage);
  std::vector<Outcome> outcomes(actual.values.size());
  for (std::size_t at = 0; const Distributions::Batch& batch : distributions.batches) {
    analysis.pool.StopIfCancelled();
    const auto family = FamilyFunctions::Of(batch.model);
    for (std::size_t row = 0; row < batch.rows(); ++row, ++at) {
      const auto up_to = [&](double x) { return 1 - family->Exceedance(batch[row], x); };
      // The step is never subnormal, since the processor may take such a number for zero.
      const auto under = [&](double x) {
        using Limits = std::numeric_limits<double>;
        return up_to(x - std::max(std::abs(x) * Limits::epsilon(), Limits::min()));
      };
      const double value = actual.values[at];
      const double lower = intervals.lower[at];
      const double upper = intervals.upper[at];
      outcomes[at] = {.prediction = analysis.predicted().values[at],
                      .weight = actual.weights[at],
                      .under = under(value),
                      .up_to = up_to(value),
                      .impossible = family->LogLikelihood(batch[row], value) == kLogOfImpossible,
                      .covered = value >= lower && value <= upper,
                      .probability = up_to(upper) - under(lower),
                      .width = upper - lower};
    }
  }
  std::ranges::stable_sort(outcomes, {}, &Outcome::prediction);
  return outcomes;
}

// Neighbouring rows in the order of their predictions.
struct Group {
  explicit Group(std::span<const Outcome> rows)
      : outcomes(rows),
        weights(Mapped(rows, &Outcome::weight)),
        coverage(MeanOf(&Outcome::covered)),
        expected(MeanOf(&Outcome::probability).value),
        width(MeanOf(&Outcome::width).value) {}

  template <class Of>
  [[nodiscard]] Mean MeanOf(const Of& of) const {
    return {weights,
            [&](std::size_t row) { return static_cast<double>(std::invoke(of, outcomes[row])); }};
  }

  // Whether the coverage is off by enough to matter, and by more than chance. The test is at 1%,
  // since five groups take it.
  [[nodiscard]] bool IsOff() const {
    const auto [low, high] = coverage.Interval(2.576);
    return std::abs(coverage.value - expected) > 0.02 && (expected < low || expected > high);
  }

  std::span<const Outcome> outcomes;
  std::vector<double> weights;
  Mean coverage;
  double expected;  // the coverage, if the distributions are right
  double width;
};

// Rows with equal predictions stay together, in the fifth that holds the middle of their weight.
// So there may be fewer than five groups.
std::vector<Group> FifthsOf(const Group& all) {
  const double total = std::accumulate(all.weights.begin(), all.weights.end(), 0.0);
  std::array<std::size_t, kGroups> sizes{};
  double before = 0;
  for (std::size_t first = 0, end = 0; first < all.outcomes.size(); first = end) {
    double weight = 0;
    do {
      weight += all.weights[end++];
    } while (end < all.outcomes.size() &&
             all.outcomes[end].prediction == all.outcomes[first].prediction);
    const auto fifth = static_cast<std::size_t>((before + weight / 2) / total * kGroups);
    sizes.at(std::min(fifth, kGroups - 1)) += end - first;
    before += weight;
  }
  std::vector<Group> groups;
  for (std::size_t first = 0; const std::size_t size : sizes) {
    if (size > 0) groups.emplace_back(all.outcomes.subspan(first, size));
    first += size;
  }
  return groups;
}

// Plots the distribution of the probability integral transform. A row on a point mass is spread
// evenly over the levels whose quantile it is, which keeps a right model on the diagonal.
Chart CalibrationChart(const Group& all) {
  constexpr int kSteps = 20;
  Series observed{"", Mark::kLineAndDots};
  Series chance{"", Mark::kBand, {{0, 0}, {1, 1}}, 0};
  for (int step = 1; step < kSteps; ++step) {
    const double level = static_cast<double>(step) / kSteps;
    Mean below = all.MeanOf([&](const Outcome& row) {
      if (row.up_to <= level) return 1.0;
      return row.under >= level ? 0 : (level - row.under) / (row.up_to - row.under);
    });
    observed.points.push_back({level, below.value});
    below.value = level;
    const auto [low, high] = below.Interval();
    chance.points.insert(chance.points.begin() + step, {level, low});
    chance.points.insert(chance.points.begin() + step + 2, {level, high});
  }
  return {
      "Calibration",
      "Points on the diagonal mean well calibrated quantiles, and the band is what chance allows "
      "19 times in 20. A curve that is flat in the middle means too narrow distributions.",
      ShareAxis("nominal level of a quantile"),
      ShareAxis("observed share below it"),
      {std::move(observed), std::move(chance), Diagonal()}};
}

void AddChartsOf(std::span<const Group> groups, std::vector<Chart>& charts) {
  Series observed{"observed", Mark::kLineAndDots};
  Series expected{"expected", Mark::kLine};
  Series band{"", Mark::kBand, {}, 0};
  Series widths{"", Mark::kLineAndDots};
  double least = 0.7;
  for (std::ptrdiff_t i = 0; const Group& group : groups) {
    const double x = group.MeanOf(&Outcome::prediction).value;
    const auto [low, high] = group.coverage.Interval();
    observed.points.push_back({x, group.coverage.value});
    expected.points.push_back({x, group.expected});
    band.points.insert(band.points.begin() + i++, {{x, low}, {x, high}});
    widths.points.push_back({x, group.width});
    least = std::min(least, std::floor(10 * low) / 10);
  }
  const double widest = std::ranges::max(groups, {}, &Group::width).width;
  const Axis x{"mean prediction"};
  charts.push_back({"Coverage by size of prediction",
                    "The share of actual values inside the 90% interval. The band is its 95% "
                    "confidence interval.",
                    x,
                    {"coverage", Axis::Kind::kShare, Point{least, 1}},
                    {std::move(observed), std::move(expected), std::move(band)}});
  charts.push_back({"Width by size of prediction",
                    "At the same coverage, narrower is better.",
                    x,
                    {.label = "mean width of the 90% interval",
                     .range = Point{0, widest > 0 ? 1.1 * widest : 1}},
                    {std::move(widths)}});
}

void AddTableOf(std::span<const Group> groups, Page& page) {
  const double step =
      (groups.back().outcomes.back().prediction - groups[0].outcomes[0].prediction) / 1000;
  const auto cells_of = [&](const Group& group) -> Cells {
    const auto [low, high] = group.coverage.Interval();
    const std::string from = NumberTo(group.outcomes.front().prediction, step);
    const std::string to = NumberTo(group.outcomes.back().prediction, step);
    return {{from == to ? from : from + " to " + to, kHeading},
            {Number(static_cast<double>(group.outcomes.size())), kNumber},
            {Percent(group.coverage.value), group.IsOff() ? kWarning : kNumber},
            {Percent(low) + " to " + Percent(high), kNumber},
            {Percent(group.expected), kNumber},
            {Number(group.width, 3), kNumber}};
  };
  page.Table("The 90% interval, by size of prediction",
             {{"Prediction"},
              {"Rows", kNumber},
              {"Coverage", kNumber},
              {"95% interval", kNumber},
              {"Expected", kNumber},
              {"Mean width", kNumber}},
             Mapped(groups, cells_of));
}

std::string Findings(const Group& all, std::span<const Group> groups) {
  std::string text =
      fmt::format("The 90% interval holds {} of the actual values, and is {} wide on average.",
                  Percent(all.coverage.value), Number(all.width, 3));
  if (all.expected > kCoverage + 0.005) {
    text += fmt::format(" It should hold {}, since {}.", Percent(all.expected),
                        all.MeanOf(&Outcome::OnPointMass).value > 0
                            ? "it includes its ends, on which many values can lie"
                            : "it is stretched to hold the prediction, or cut off at a bound");
  }
  if (all.IsOff()) {
    text += all.coverage.value < all.expected ? " The intervals are too narrow for these rows."
                                              : " The intervals are wider than these rows need.";
  }
  if (const auto off = std::ranges::count_if(groups, &Group::IsOff); off > 0) {
    text += fmt::format(" Coverage is clearly off in {} of the {} groups by size of prediction.",
                        off, groups.size());
  }
  return text;
}

// Says which rows these figures come from, and whether they are a fair test.
std::string Provenance(const Analysis& analysis) {
  const DistributionModel& model = analysis.info().distribution;
  std::string text = fmt::format(
      "These figures are from every scored {}, {} in all{}{}.", UnitOf(analysis.model.info()),
      Number(static_cast<double>(analysis.evaluation.rows)),
      analysis.options.weight.empty() ? "" : ", by their weights",
      analysis.model.info().series ? ", each predicted one step ahead" : "");
  if (analysis.seen && analysis.seen->BeyondRepeats()) {
    text += " Rows that were seen in training are among them, so they are not a fair test.";
  }
  if (model.calibration) {
    return text +
           " The distributions were calibrated on the rows that training held out. Those rows "
           "flatter them, and the check for rows seen in training can miss them, so use neither "
           "the training file nor the validation file.";
  }
  return text + (IsForCounts(model.family)
                     ? " The distributions of counts are used as the model fitted them, without "
                       "calibration on held-out rows."
                     : " The distributions are not calibrated, for want of held-out rows.");
}

}  // namespace

void AddUncertainty(const Analysis& analysis, Page& page) {
  if (!analysis.info().classes.empty()) return;
  page.Section("Prediction intervals");
  const RegressionScores& scores = analysis.scores<RegressionScores>().model;
  if (!scores.crps || !scores.log_likelihood) {
    page.Paragraph(fmt::format(
        "The model has no intervals or quantiles to check. They need at least {} rows that are "
        "held out in training.",
        kFewestCalibrationRows));
    return;
  }
  const std::vector<Outcome> outcomes = OutcomesOf(analysis);
  const Group all(outcomes);
  const long rows = std::lround(all.coverage.rows);
  const bool enough_for_groups = rows >= long{kGroups} * kFewestRowsToCheck;
  std::vector<Group> groups = enough_for_groups ? FifthsOf(all) : std::vector<Group>();
  if (groups.size() == 1) groups.clear();

  page.Paragraph(Findings(all, groups));
  Card coverage = ShareCard("90% coverage", all.coverage);
  coverage.warns = all.IsOff();
  page.Cards({coverage,
              {"CRPS", Number(*scores.crps, 3),
               "lower is better; the predictions alone would score " + Number(scores.mae, 3)},
              {"Log-likelihood", Number(*scores.log_likelihood, 3),
               "the mean over rows; higher is better"}});
  page.Paragraph(Provenance(analysis));
  if (const double share = all.MeanOf(&Outcome::impossible).value; share > 0) {
    page.Paragraph(fmt::format(
        "{} of the rows have a value that the model rules out, such as one beyond a bound of the "
        "training values. Each has a log-likelihood of {}.",
        Percent(share), Number(kLogOfImpossible, 3)));
  }

  if (rows >= kFewestRowsToCheck) {
    std::vector<Chart> charts = {CalibrationChart(all)};
    if (!groups.empty()) AddChartsOf(groups, charts);
    page.Charts(std::move(charts));
    if (const double share = all.MeanOf(&Outcome::OnPointMass).value; share > 0) {
      page.Paragraph(fmt::format(
          "{} of the rows lie on a point mass, such as a count or a zero. For calibration, each is "
          "spread evenly over the levels whose quantile it is. Where one value has most of the "
          "rows, only the ends of the curve test the others.",
          Percent(share)));
    }
  }
  if (!groups.empty()) AddTableOf(groups, page);
  if (!enough_for_groups) {
    page.Paragraph(fmt::format(
        "These rows{} are too few to show {}coverage by size of prediction, which needs {}.",
        analysis.options.weight.empty() ? ""
                                        : fmt::format(", whose weights make them worth {},", rows),
        rows < kFewestRowsToCheck
            ? fmt::format("calibration, which needs {}, or ", kFewestRowsToCheck)
            : "",
        kGroups * kFewestRowsToCheck));
  } else if (groups.size() < kGroups) {
    page.Paragraph("Too many rows have the same prediction to divide them into fifths.");
  }
}

}  // namespace lamella::report
