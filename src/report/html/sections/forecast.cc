#include "report/html/sections/forecast.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "data/parse/numbers.h"
#include "pipeline/forecast/forecasting.h"

namespace lamella {

Grid HorizonGrid(std::span<const Backtest::AtHorizon> horizons) {
  Grid grid = {{"steps ahead", "RMSE", "naive", "seasonal naive", "in the 90% interval"}};
  const std::size_t stride = RoundUp(horizons.size(), 6) / 6;
  for (std::size_t i = 0; const auto& [steps, count, rmse, naive, seasonal, coverage] : horizons) {
    ++i;
    if (i > 2 && i % stride > 0 && i < horizons.size()) continue;
    grid.push_back({std::to_string(steps), report::Number(rmse), report::Number(naive),
                    seasonal ? report::Number(*seasonal) : "",
                    coverage ? report::Percent(*coverage) : ""});
  }
  return grid;
}

namespace report {
namespace {

// Without the future of the columns that are known ahead, it starts as far before the end.
Chart ForecastChart(const Study& study, const Table& table, std::size_t steps) {
  const Forecaster& model = *study.model.As<Forecaster>();
  const SeriesEncoder& rule = model.series();
  const Timeline timeline(rule, table);
  const Timeline::Series& own = timeline.series()[0];
  const std::vector<double>& actual = own.actual[study.target];
  std::size_t last = own.size() - 1;
  while (last > 0 && std::isnan(actual[last])) --last;
  if (!rule.ahead.empty()) last = std::min(last, own.size() - 1 - std::min(steps, own.size() - 1));

  Chart chart{
      rule.sequence.empty() ? "History and forecast" : "History and forecast of the first series",
      "",
      {rule.clock.columns.size() == 1 ? Brief(rule.clock.columns[0]) : "time",
       rule.clock.unit == Clock::Unit::kNumber ? Axis::Kind::kNumber : Axis::Kind::kDate},
      {Brief(study.info().name)},
      {{"actual"}, {"forecast"}}};
  for (std::size_t at = last - std::min(last, 6 * steps);
       at < std::min(own.size(), last + steps + 1); ++at) {
    if (!std::isnan(actual[at])) {
      chart.series[0].points.push_back({timeline.TimeAt({0, at}), actual[at]});
    }
  }
  const Timeline::Step origin{0, last};
  EncodingWarnings said_before;
  const std::vector<Outlook> outlooks =
      LookAhead(model, timeline, {&origin, 1}, steps, Backtest::kShare, study.pool, said_before)[0];
  Series band{"90% interval", Series::Mark::kBand, {}, 1};
  for (std::size_t ahead = 1; ahead <= steps; ++ahead) {
    const double time = timeline.TimeAt({0, last + ahead});
    const Outlook& outlook = outlooks[(ahead - 1) * rule.targets + study.target];
    const auto& interval = outlook.interval;
    chart.series[1].points.push_back({time, outlook.value});
    if (!interval) continue;
    // Out along its upper edge, and back along its lower.
    band.points.insert(band.points.begin() + std::ssize(band.points) / 2,
                       {{time, interval->second}, {time, interval->first}});
  }
  if (!band.points.empty()) chart.series.push_back(std::move(band));
  return chart;
}

}  // namespace

void AddForecast(const Study& study, const Table& table, const Backtest& backtest, Page& page) {
  const std::vector<Backtest::AtHorizon>& horizons = backtest.targets[study.target];
  if (horizons.empty()) return;
  page.Section("Looking ahead");
  page.Charts({ForecastChart(study, table, horizons.back().steps)});
  page.Paragraph(
      fmt::format("It forecast from {} origins. The naive forecast repeats the last value, and the "
                  "seasonal one the last season. The rest of this page is about one step ahead.",
                  Number(static_cast<double>(backtest.origins))));
  std::vector<Cells> rows;
  for (const std::vector<std::string>& texts : HorizonGrid(horizons)) {
    Cells& cells = rows.emplace_back();
    for (const std::string& text : texts) cells.push_back({text, Cell::Look::kNumber});
  }
  page.Table("", rows[0], {rows.begin() + 1, rows.end()});
}

}  // namespace report
}  // namespace lamella
