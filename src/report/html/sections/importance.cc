// The sections on permutation importance and partial dependence.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "features/temporal/calendar.h"
#include "pipeline/explain/probe.h"
#include "report/html/sections/sections.h"

namespace lamella::report {
namespace {

using enum Cell::Look;

constexpr std::size_t kMostBars = 15;
constexpr std::size_t kMostCharts = 6;
constexpr std::size_t kMostClasses = 5;
constexpr std::size_t kMostSteps = 20;
constexpr std::size_t kRowsAveraged = 500;

void AddImportanceTable(const Importance& importance, Page& page) {
  const std::size_t shown = std::min(importance.columns.size(), kMostBars);
  const std::size_t all = importance.columns.size() + importance.unmeasured;
  page.Paragraph(fmt::format(
      "Each column was shuffled in turn among {} rows, on which {} is {}. The longer its bar, the "
      "worse that made the score. Correlated columns share their importance, and none of this "
      "shows causation.{}",
      Number(static_cast<double>(importance.rows)),
      importance.metric == "rmse" ? "RMSE" : importance.metric, Number(importance.score, 3),
      shown < all
          ? fmt::format(" These are the first {} of {}.", shown, Number(static_cast<double>(all)))
          : ""));
  std::vector<Cells> rows;
  const double longest = importance.columns[0].loss;
  const double decimals =
      2 - std::floor(std::log10(std::max(longest, 2 * importance.columns[0].error)));
  const auto spelled = [&](double value) {  // all get the same decimals, so that they line up
    if (std::abs(value) < 0.5 * std::pow(10, -decimals)) value = 0;
    if (decimals <= 0) return Number(std::round(value), 4);
    return decimals > 8 ? Number(value, 2)
                        : fmt::format("{:.{}f}", value, static_cast<int>(decimals));
  };
  for (const auto& [name, loss, error] : std::span(importance.columns).first(shown)) {
    rows.push_back({{Brief(name), kHeading},
                    {"", kBar, loss > 0 ? loss / longest : 0},
                    {spelled(loss), kNumber},
                    {"± " + spelled(2 * error), kNumber}});
  }
  page.Table("Permutation importance", {{"Column"}, {""}, {"Worse by", kNumber}, {"95%", kNumber}},
             rows);
}

// The values that a column is set to in turn, each with its position on the axis.
struct Sweep {
  Axis axis;
  std::vector<std::pair<double, Probe::Value>> cells;
};

Sweep SweepOf(const Analysis& analysis, const Attribute& attribute) {
  const FeatureColumn& input = FeatureFor(analysis.model, attribute.column);
  Sweep sweep;
  if (const DateForm* date = input.encoder->date_form()) {
    sweep.axis.kind = date->has_dates ? Axis::Kind::kDate : Axis::Kind::kTime;
  }
  if (const auto categories = input.encoder->categories(); !categories.empty()) {
    for (const std::string& name :
         categories.first(std::min(categories.size(), ColumnDistribution::kParts))) {
      sweep.cells.emplace_back(sweep.cells.size(), name);
      sweep.axis.names.push_back(name.empty() ? "(empty)" : Brief(name, 18));
    }
    return sweep;
  }
  const std::vector<double> values = SortedFinite(analysis.NumbersOf(attribute));
  for (std::size_t i = 0; i < kMostSteps && !values.empty(); ++i) {
    // The sweep covers the 2nd to the 98th percentile, or the whole range if those are equal.
    const bool flat = values[values.size() / 50] == values[values.size() * 49 / 50];
    const double share = static_cast<double>(i) / (kMostSteps - 1);
    const double value = values[std::lround((flat ? share : 0.02 + 0.96 * share) *
                                            static_cast<double>(values.size() - 1))];
    if (sweep.cells.empty() || value > sweep.cells.back().first) {
      sweep.cells.emplace_back(value, Probe::ValueOf(input, value));
    }
  }
  return sweep;
}

std::optional<Chart> PartialDependence(const Analysis& analysis, const Attribute& attribute,
                                       Probe& probe, const Rows& rows) {
  const Sweep sweep = SweepOf(analysis, attribute);
  if (sweep.cells.size() < 2) return std::nullopt;
  const std::vector<std::string>& classes = analysis.info().classes;
  const std::vector<std::size_t> shown =
      classes.empty() ? std::vector<std::size_t>{0} : analysis.ClassesToShow(kMostClasses);
  const bool categorical = !sweep.axis.names.empty();
  Chart chart{Brief(attribute.Name()), "", sweep.axis, {Brief(analysis.info().name, 30)}};
  if (!classes.empty()) {
    const bool probable = analysis.model.info().has_probabilities;
    chart.y = {fmt::format("{}{}", probable ? "probability" : "score",
                           classes.size() == 2 ? " of " + Brief(classes[shown[0]], 20) : ""),
               probable ? Axis::Kind::kShare : Axis::Kind::kNumber};
  }
  for (const std::size_t k : shown) {
    chart.series.push_back({classes.size() > 2 ? Brief(classes[k], 24) : "",
                            categorical ? Series::Mark::kDots : Series::Mark::kLine,
                            {},
                            analysis.StyleOf(k)});
  }
  for (const auto& [place, cell] : sweep.cells) {
    const TargetPredictions predicted =
        probe.Predict(probe.Set(attribute, {&cell, 1}))[analysis.target];
    for (std::size_t i = 0; i < shown.size(); ++i) {
      double sum = 0;
      double total = 0;
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const double weight = rows.Weight(rows.indices[row]);
        sum +=
            weight * (classes.empty() ? predicted.values[row]
                                      : ClassScoresIn(predicted)[row * classes.size() + shown[i]]);
        total += weight;
      }
      chart.series[i].points.push_back(categorical ? Point{sum / total, place}
                                                   : Point{place, sum / total});
    }
  }
  if (categorical) std::swap(chart.x, chart.y);  // category names read best on the y axis
  return chart;
}

// Gives all the charts one scale, so that a weak column does not look as steep as a strong one.
void ShareOneScale(std::span<Chart> charts) {
  std::vector<double> effects;
  for (const Chart& chart : charts) {
    for (const Series& series : chart.series) {
      for (const Point& point : series.points) {
        effects.push_back(point[chart.y.names.empty() ? 1 : 0]);
      }
    }
  }
  const auto [low, high] = std::ranges::minmax(effects);
  for (Chart& chart : charts) {
    Axis& axis = chart.y.names.empty() ? chart.y : chart.x;
    const double margin = 0.05 * (high - low);
    if (low < high) {
      axis.range = axis.kind == Axis::Kind::kShare ? Point{0, std::min(high + margin, 1.0)}
                                                   : Point{low - margin, high + margin};
    }
  }
}

}  // namespace

void AddImportance(const Analysis& analysis, Page& page) {
  if (!analysis.evaluation.importance) return;
  page.Section("Feature importance");
  AddImportanceTable(*analysis.evaluation.importance, page);

  const Rows rows = analysis.rows.Sample(kRowsAveraged);
  Probe probe(analysis.model, analysis.sample, rows.indices, analysis.pool);
  std::vector<Chart> charts;
  for (const Attribute& attribute : analysis.attributes) {
    if (charts.size() == kMostCharts) break;
    if (std::optional<Chart> chart = PartialDependence(analysis, attribute, probe, rows)) {
      charts.push_back(std::move(*chart));
    }
  }
  if (charts.empty()) return;
  ShareOneScale(charts);
  page.Section("Partial dependence");
  page.Paragraph(
      "Each chart shows the mean prediction when one column is set to each value in all rows, "
      "and the others are left as they are.");
  page.Charts(std::move(charts));
}

}  // namespace lamella::report
