// Model::Forecast, which forecasts a time series from a table or from a file.

#include "base/diagnostics.h"
#include "base/fail.h"
#include "data/csv_writer.h"
#include "pipeline/forecast/forecasting.h"

namespace lamella {
namespace {

const Forecaster& RequireForecaster(const ModelImpl& model) {
  if (const auto* forecaster = model.As<Forecaster>()) return *forecaster;
  Fail<UsageError>("this model is not of a series; train one with --time");
}

}  // namespace

Forecasts Model::Forecast(const Table& table, const ForecastOptions& options,
                          const Control& control) const {
  ThreadPool pool(control);
  const Forecaster& model = RequireForecaster(*impl_);
  const Timeline timeline(model.series(), table);
  Forecasts forecasts = ForecastFrom(model, timeline, options, pool);
  AddDiagnostics(forecasts, timeline.Notes());
  return forecasts;
}

Written Model::Forecast(const std::filesystem::path& data, OutputFile& output,
                        const ForecastOptions& options, const Control& control) const {
  ThreadPool pool(control);
  const Table table =
      OpenData(RequireForecaster(*impl_).RequiredColumns(), data, options.read)->ReadAll(pool);
  const Forecasts forecasts = Forecast(table, options, control);
  CsvWriter csv(false);
  for (const std::string& name : forecasts.columns) csv.Text(name);
  csv.EndRow();
  for (std::size_t row = 0; row < forecasts.times.size(); ++row) {
    if (!forecasts.sequences.empty()) csv.Text(forecasts.sequences[row]);
    csv.Text(forecasts.times[row]);
    for (const Forecasts::OfTarget& target : forecasts.targets) csv.Number(target.values[row]);
    for (const auto& [values, lower, upper] : forecasts.targets) {
      if (lower.empty()) continue;
      csv.Number(lower[row]);
      csv.Number(upper[row]);
    }
    csv.EndRow();
  }
  output.Write(csv.Take());
  Written written{forecasts.times.size()};
  AddDiagnostics(written, table.source().diagnostics);
  AddDiagnostics(written, forecasts.diagnostics);
  return written;
}

}  // namespace lamella
