// The section that compares the predictions with the actual values.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "base/strings.h"
#include "report/html/sections/sections.h"

namespace lamella::report {
namespace {

using enum Cell::Look;
using Mark = Series::Mark;

constexpr std::size_t kMostCurves = Analysis::kMostStyles;
constexpr std::size_t kMostClassesInMatrix = 20;
constexpr std::size_t kMostDots = 2000;

void AddConfusion(const std::vector<std::vector<double>>& matrix,
                  std::span<const std::string> classes, Page& page) {
  // Long names would push the matrix off the page.
  const bool numbered = std::ranges::any_of(
      classes, [&](const std::string& name) { return name.size() * classes.size() > 80; });
  Cells header = {{"Actual ↓ Predicted →"}};
  std::vector<Cells> rows;
  for (std::size_t actual = 0; actual < classes.size(); ++actual) {
    const std::string number = std::to_string(actual + 1);
    header.push_back({numbered ? number : classes[actual], kNumber});
    const double total = std::accumulate(matrix[actual].begin(), matrix[actual].end(), 0.0);
    Cells& row = rows.emplace_back(
        1, Cell{(numbered ? number + ". " : "") + Brief(classes[actual]), kHeading});
    for (const double count : matrix[actual]) {
      row.push_back({Number(count), kShaded, total > 0 ? count / total : 0});
    }
    row.push_back({total > 0 ? Percent(matrix[actual][actual] / total) : "", kNumber});
  }
  header.push_back({"Recall", kNumber});
  page.Table("Confusion matrix", header, rows);
}

// Lists the most frequent confusions, when there are more classes than a matrix can show.
void AddFrequentConfusions(const std::vector<std::vector<double>>& matrix,
                           std::span<const std::string> classes, Page& page) {
  std::vector<std::tuple<double, std::size_t, std::size_t>> errors;
  for (std::size_t actual = 0; actual < matrix.size(); ++actual) {
    for (std::size_t predicted = 0; predicted < matrix.size(); ++predicted) {
      if (predicted != actual && matrix[actual][predicted] > 0) {
        errors.emplace_back(-matrix[actual][predicted], actual, predicted);
      }
    }
  }
  std::ranges::sort(errors);
  std::vector<Cells> rows;
  for (const auto& [count, actual, predicted] :
       std::span(errors).first(std::min(errors.size(), kMostClassesInMatrix))) {
    const double total = std::accumulate(matrix[actual].begin(), matrix[actual].end(), 0.0);
    rows.push_back({{Brief(classes[actual])},
                    {Brief(classes[predicted])},
                    {Number(-count), kNumber},
                    {Percent(-count / total), kNumber}});
  }
  if (!rows.empty()) {
    page.Table("The most frequent confusions",
               {{"Actual"}, {"Predicted"}, {"Rows", kNumber}, {"Of that class", kNumber}}, rows);
  }
}

// A row's probability or score for one class, and whether that is its actual class.
struct ScoredRow {
  float score;
  bool hit;
  double weight;
};

// Returns the rows by falling score for a class, or by default for the class predicted for each.
std::vector<ScoredRow> ScoredRowsFor(const Analysis& analysis, std::optional<std::size_t> wanted) {
  const GroundTruth actual = analysis.actual();
  std::vector<ScoredRow> rows(actual.values.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::size_t k = wanted.value_or(analysis.predicted().labels[row]);
    rows[row] = {ClassScoresIn(analysis.predicted())[row * analysis.info().classes.size() + k],
                 actual.values[row] == static_cast<double>(k), actual.weights[row]};
  }
  std::ranges::stable_sort(rows, std::greater(), &ScoredRow::score);
  return rows;
}

// Adds a class to both charts, with a point for each threshold that moves it visibly.
void AddCurves(std::span<const ScoredRow> rows, const Series& blank, Chart& roc, Chart& precision) {
  constexpr double kVisible = 0.004;
  double positives = 0;
  double negatives = 0;
  for (const ScoredRow& row : rows) (row.hit ? positives : negatives) += row.weight;
  if (positives == 0 || negatives == 0) return;
  std::vector<Point>& rates = roc.series.emplace_back(blank).points = {{0, 0}};
  std::vector<Point>& shares = precision.series.emplace_back(blank).points;
  double hits = 0;
  double false_positives = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    (rows[i].hit ? hits : false_positives) += rows[i].weight;
    const bool last = i + 1 == rows.size();
    const Point point = {false_positives / negatives, hits / positives};
    if (!last && (rows[i + 1].score == rows[i].score ||
                  point[0] - rates.back()[0] + point[1] - rates.back()[1] < kVisible)) {
      continue;
    }
    rates.push_back(point);
    shares.push_back({point[1], hits / (hits + false_positives)});
  }
}

// Returns a reliability curve. Its bins are a tenth wide, and are merged until each has enough
// rows.
Series Calibration(std::span<const ScoredRow> rows) {
  const std::size_t fewest = std::clamp<std::size_t>(rows.size() / 10, 5, 50);
  Series series{"", Mark::kLineAndDots};
  double predicted = 0;
  double hits = 0;
  double total = 0;
  for (std::size_t i = 0, first = 0; i < rows.size(); ++i) {
    predicted += rows[i].weight * rows[i].score;
    hits += rows[i].hit ? rows[i].weight : 0;
    total += rows[i].weight;
    const std::size_t left = rows.size() - i - 1;
    if (left > 0 && (i + 1 - first < fewest || left < fewest ||
                     std::ceil(10 * rows[i + 1].score) == std::ceil(10 * rows[i].score))) {
      continue;
    }
    series.points.push_back({predicted / total, hits / total});
    predicted = hits = total = 0;
    first = i + 1;
  }
  return series;
}

void AddForClasses(const Analysis& analysis, Page& page) {
  const std::vector<std::string>& classes = analysis.info().classes;
  const ClassScores& scores = analysis.scores<ClassScores>().model;
  (classes.size() <= kMostClassesInMatrix ? AddConfusion : AddFrequentConfusions)(scores.confusion,
                                                                                  classes, page);

  const std::vector<std::size_t> shown = analysis.ClassesToShow(kMostCurves);
  const bool two = classes.size() == 2;
  const std::string own = two ? Quoted(classes[shown[0]]) : "a class";
  const std::string which =
      two || shown.size() < kMostCurves || classes.size() == kMostCurves
          ? ""
          : fmt::format(" These are the {} most frequent classes.", kMostCurves);
  Chart roc{"ROC curve",
            fmt::format("True against false positive rate, as the threshold for {} varies. The "
                        "nearer the top left the better; the diagonal is chance.{}",
                        own, which),
            ShareAxis("false positive rate"), ShareAxis("true positive rate (recall)")};
  Chart precision{"Precision and recall", "The nearer the top right the better.",
                  ShareAxis("recall"), ShareAxis("precision")};
  for (const std::size_t k : shown) {
    analysis.pool.StopIfCancelled();
    AddCurves(ScoredRowsFor(analysis, k),
              {.name = two ? "" : Brief(classes[k], 24), .style = analysis.StyleOf(k)}, roc,
              precision);
  }
  std::vector<Chart> charts;
  if (!roc.series.empty()) {
    roc.series.push_back(Diagonal());
    if (scores.rarer) {
      precision.series.push_back(
          {"", Mark::kGuide, {{0, scores.rarer->share}, {1, scores.rarer->share}}});
      precision.caption += " The horizontal line is chance.";
    }
    charts = {std::move(roc), std::move(precision)};
  }
  if (analysis.model.info().has_probabilities) {
    charts.push_back(
        {"Calibration",
         "Points on the diagonal mean that the predicted probabilities are well calibrated.",
         ShareAxis(two ? "probability of " + own : "probability of the predicted class"),
         ShareAxis("observed frequency"),
         {Calibration(ScoredRowsFor(analysis, two ? std::optional(shown[0]) : std::nullopt)),
          Diagonal()}});
  }
  page.Charts(std::move(charts));
  if (!analysis.model.info().has_probabilities) {
    page.Paragraph(
        "The model gives scores and no probabilities, so it has no calibration to show.");
  }
}

// Returns a histogram of all the values but the most extreme 1%.
Series Histogram(std::vector<WeightedValue> values) {
  std::ranges::sort(values, {}, &WeightedValue::value);
  const double low = values[values.size() / 200].value;
  const double high = values[values.size() - 1 - values.size() / 200].value;
  const auto bars = static_cast<std::size_t>(std::clamp(std::sqrt(values.size()), 5.0, 40.0));
  const double width = high > low ? (high - low) / static_cast<double>(bars) : 1;
  Series series{"", Mark::kBars, std::vector<Point>(bars)};
  double total = 0;
  for (const auto& [value, weight] : values) {
    total += weight;
    if (value >= low && value <= high) {
      series.points[std::min(static_cast<std::size_t>((value - low) / width), bars - 1)][1] +=
          weight;
    }
  }
  for (std::size_t i = 0; i < bars; ++i) {
    series.points[i] = {low + width * (static_cast<double>(i) + 0.5), series.points[i][1] / total};
  }
  return series;
}

void AddForRegression(const Analysis& analysis, Page& page) {
  const GroundTruth actual = analysis.actual();
  const std::vector<double>& predicted = analysis.predicted().values;
  std::vector<std::uint32_t> rows = Rows::First(predicted.size()).indices;
  Random(0, Purpose::kSample).Shuffle(std::span(rows));
  rows.resize(std::min(rows.size(), kMostDots));
  Series pairs{"", Mark::kDots};
  Series residuals{"", Mark::kDots};
  for (const std::size_t row : rows) {
    pairs.points.push_back({predicted[row], actual.values[row]});
    residuals.points.push_back({predicted[row], actual.values[row] - predicted[row]});
  }
  std::vector<WeightedValue> errors(predicted.size());
  for (std::size_t row = 0; row < errors.size(); ++row) {
    errors[row] = {actual.values[row] - predicted[row], actual.weights[row]};
  }
  const auto [low, high] = std::ranges::minmax(pairs.points);
  const std::string some = rows.size() < predicted.size()
                               ? fmt::format(" These are {} of the rows.", Number(kMostDots))
                               : "";
  page.Charts({{"Predicted against actual",
                "A row on the line is predicted exactly." + some,
                {"predicted"},
                {"actual"},
                {std::move(pairs), Diagonal(low[0], high[0])}},
               {"Residuals",
                "A curve shows a bias, and a funnel shows errors that grow with the prediction.",
                {"predicted"},
                {"actual − predicted"},
                {std::move(residuals), {"", Mark::kGuide, {{low[0], 0}, {high[0], 0}}}}},
               {"Distribution of the residuals",
                predicted.size() >= 200 ? "The most extreme 1% are left out." : "",
                {"actual − predicted"},
                {"fraction of the rows", Axis::Kind::kShare},
                {Histogram(std::move(errors))}}});
}

}  // namespace

void AddErrors(const Analysis& analysis, Page& page) {
  if (analysis.info().one_class) return;
  page.Section("Where the model is right and wrong");
  (analysis.info().classes.empty() ? AddForRegression : AddForClasses)(analysis, page);
}

}  // namespace lamella::report
