#pragma once

// Looking several steps ahead, with a model that predicts one.

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "features/temporal/timeline.h"
#include "pipeline/forecast/forecaster.h"

namespace lamella {

// A forecast of one target at one step.
struct Outlook {
  double value;
  std::optional<std::pair<double, double>> interval;  // if errors were measured
  bool clamped = false;  // whether it would have left its ForecastBounds
  bool naive = false;    // whether it repeats the past, since the model missed a level shift
  std::optional<std::size_t> spike;  // the step of the latest one that it passes over
};

// For each origin, which is the last step that is known: steps x targets. Beyond the horizons that
// were measured, the interval for `share` widens as a random walk's would.
std::vector<std::vector<Outlook>> LookAhead(const Forecaster& model, const Timeline& timeline,
                                            std::span<const Timeline::Step> origins,
                                            std::size_t steps, double share, ThreadPool& pool,
                                            EncodingWarnings& warnings);

// For each target, from just before a sample of these rows.
std::vector<std::vector<Forecaster::Horizon>> MeasureHorizons(const Forecaster& model,
                                                              const Timeline& timeline,
                                                              const Rows& rows, std::size_t steps,
                                                              ThreadPool& pool);

Backtest BacktestOn(const Forecaster& model, const Timeline& timeline, const Rows& rows,
                    std::size_t steps, ThreadPool& pool);

// From the last known target of each series. Throws Error if one is too short, or lacks a value
// that is known ahead.
Forecasts ForecastFrom(const Forecaster& model, const Timeline& timeline,
                       const ForecastOptions& options, ThreadPool& pool);

// The rows that a score is for: those that are later than all of training, if any are, and that
// have a history. It adds a note on the others.
Rows RowsToScore(const Timeline& timeline, Rows rows, std::vector<std::string>& notes);

// Leaves out the first rows of each series, whose lags reach back before it, and adds a note.
Rows WithHistory(const Timeline& timeline, Rows rows, std::vector<std::string>& notes);

}  // namespace lamella
