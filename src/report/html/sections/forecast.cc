// The section on the forecasts of a time series.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "pipeline/forecast/forecasting.h"
#include "report/html/sections/sections.h"
#include "report/text/layout.h"

namespace lamella::report {
namespace {

// Charts the first series. If the model needs future values of some columns, the forecast starts
// `steps` before the end of the table, so that those values are there.
Chart ForecastChart(const Analysis& analysis, const Table& table, std::size_t steps) {
  const Forecaster& model = *analysis.model.As<Forecaster>();
  const SeriesEncoder& encoder = model.series();
  const Timeline timeline(encoder, table);
  const Timeline::Series& own = timeline.series()[0];
  const std::vector<double>& actual = own.actual[analysis.target];
  std::size_t last = own.size() - 1;
  while (last > 0 && std::isnan(actual[last])) --last;
  if (!encoder.ahead.empty()) {
    last = std::min(last, own.size() - 1 - std::min(steps, own.size() - 1));
  }

  Chart chart{
      encoder.sequence.empty() ? "History and forecast"
                               : "History and forecast of the first series",
      "",
      {encoder.clock.columns.size() == 1 ? Brief(encoder.clock.columns[0]) : "time",
       encoder.clock.unit == Clock::Unit::kNumber ? Axis::Kind::kNumber : Axis::Kind::kDate},
      {Brief(analysis.info().name)},
      {{"actual"}, {"forecast"}}};
  for (std::size_t at = last - std::min(last, 6 * steps);
       at < std::min(own.size(), last + steps + 1); ++at) {
    if (!std::isnan(actual[at])) {
      chart.series[0].points.push_back({timeline.TimeAt({0, at}), actual[at]});
    }
  }
  const Timeline::Step origin{0, last};
  const std::vector<ForecastPoint> forecasts =
      ForecastFromOrigins(model, timeline, {&origin, 1}, steps, Backtest::kShare, analysis.pool,
                          EncodingWarnings::Discard())[0];
  Series band{"90% interval", Series::Mark::kBand, {}, 1};
  for (std::size_t ahead = 1; ahead <= steps; ++ahead) {
    const double time = timeline.TimeAt({0, last + ahead});
    const ForecastPoint& forecast = forecasts[(ahead - 1) * encoder.targets + analysis.target];
    const auto& interval = forecast.interval;
    chart.series[1].points.push_back({time, forecast.value});
    if (!interval) continue;
    // The band is a polygon: out along the upper bound, and back along the lower one.
    band.points.insert(band.points.begin() + std::ssize(band.points) / 2,
                       {{time, interval->second}, {time, interval->first}});
  }
  if (!band.points.empty()) chart.series.push_back(std::move(band));
  return chart;
}

}  // namespace

void AddForecast(const Analysis& analysis, const Table& table, const Backtest& backtest,
                 Page& page) {
  const std::vector<Backtest::AtHorizon>& horizons = backtest.targets[analysis.target];
  if (horizons.empty()) return;
  page.Section("Forecasts");
  page.Charts({ForecastChart(analysis, table, horizons.back().steps)});
  page.Paragraph(fmt::format(
      "The backtest forecast from {} origins. The naive forecast repeats the last value, and the "
      "seasonal one the last season. The rest of this page is about one step ahead.",
      Number(static_cast<double>(backtest.origins))));
  std::vector<Cells> rows;
  for (const std::vector<std::string>& texts : HorizonGrid(horizons)) {
    Cells& cells = rows.emplace_back();
    for (const std::string& text : texts) cells.push_back({text, Cell::Look::kNumber});
  }
  page.Table("", rows[0], {rows.begin() + 1, rows.end()});
}

}  // namespace lamella::report
