#pragma once

// Multi-step forecasts and their prediction intervals, and the backtests that calibrate and score
// them. A forecast is a blend of the candidates from rollout.h. An origin is the last step that a
// forecast knows, and a horizon is a number of steps ahead of it.

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "features/temporal/timeline.h"
#include "pipeline/forecast/forecaster.h"

namespace lamella {

// The forecast of one target at one step.
struct ForecastPoint {
  double value;
  std::optional<std::pair<double, double>> interval;  // unset if training measured no errors
  bool clamped = false;              // whether the value was clamped to its ForecastBounds
  bool naive = false;                // whether it is the naive fallback after a level shift
  std::optional<std::size_t> spike;  // the step of the latest spike that the forecast ignores
};

// Returns, for each origin, steps x targets forecasts. The intervals should cover `share` of the
// actual values. Beyond the measured horizons they widen as a random walk's would.
std::vector<std::vector<ForecastPoint>> ForecastFromOrigins(
    const Forecaster& model, const Timeline& timeline, std::span<const Timeline::Step> origins,
    std::size_t steps, double share, ThreadPool& pool, EncodingWarnings& warnings);

// Backtests from the step before each of a sample of `rows`, and returns for each target the best
// blend and its error quantiles at each horizon up to `steps`.
std::vector<std::vector<Forecaster::Horizon>> MeasureHorizons(const Forecaster& model,
                                                              const Timeline& timeline,
                                                              const Rows& rows, std::size_t steps,
                                                              ThreadPool& pool);

// Backtests from the same kind of origins, and scores the calibrated forecasts by horizon.
Backtest BacktestOn(const Forecaster& model, const Timeline& timeline, const Rows& rows,
                    std::size_t steps, ThreadPool& pool);

// Forecasts from the last known target of each series. Throws Error if a series is too short, or
// lacks a future value of a column that is known in advance.
Forecasts ForecastFrom(const Forecaster& model, const Timeline& timeline,
                       const ForecastOptions& options, ThreadPool& pool);

// Returns the rows that should be scored: those that come after all the training data, if any of
// those has its targets, and that have enough history. Adds a note about the others.
Rows RowsToScore(const Timeline& timeline, Rows rows, Diagnostics& notes);

// Drops the first rows of each series, whose lags reach back before its start, and adds a note.
Rows WithHistory(const Timeline& timeline, Rows rows, Diagnostics& notes);

}  // namespace lamella
