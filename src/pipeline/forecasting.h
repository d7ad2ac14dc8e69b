#pragma once

// Looking several steps ahead, with a model that predicts one.

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "features/timeline.h"
#include "pipeline/model_parts.h"

namespace lamella {

// For each origin, which is the last step that is known: steps x targets. Each prediction becomes a
// lag of the next, and any other past column stays as it last was.
std::vector<std::vector<double>> Project(const ModelParts& model, const Timeline& timeline,
                                         std::span<const Timeline::Step> origins, std::size_t steps,
                                         Team& team);

// As SeriesRule::errors, from just before a sample of these rows.
std::vector<std::vector<std::vector<double>>> ErrorsByHorizon(const ModelParts& model,
                                                              const Timeline& timeline,
                                                              const Rows& rows, std::size_t steps,
                                                              Team& team);

// What to add to a forecast for the ends of an interval, if any errors were measured. Beyond their
// horizons it widens as a random walk's would.
std::optional<std::pair<double, double>> MarginsAt(const SeriesRule& rule, std::size_t target,
                                                   std::size_t steps, double share);

Backtest BacktestOn(const ModelParts& model, const Timeline& timeline, const Rows& rows,
                    std::size_t steps, Team& team);

// From the last known target of each series. Throws Error if one is too short, or lacks a value
// that is known ahead.
Forecasts ForecastFrom(const ModelParts& model, const Timeline& timeline,
                       const ForecastOptions& options, Team& team);

// The rows that a score is for: those that are later than all of training, if any are, and that
// have a history. It adds a note on the others.
Rows RowsToScore(const Timeline& timeline, Rows rows, std::vector<std::string>& notes);

// Leaves out the first rows of each series, whose lags reach back before it.
Rows WithHistory(const Timeline& timeline, Rows rows);

}  // namespace lamella
