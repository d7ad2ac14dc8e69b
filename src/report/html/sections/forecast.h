#pragma once

#include "pipeline/train/series.h"
#include "report/html/study.h"
#include "report/text/layout.h"

namespace lamella {

// A header, and a row for each of up to eight horizons.
Grid HorizonGrid(std::span<const Backtest::AtHorizon> horizons);

namespace report {

// The section with a series' history, its forecast, and the errors by horizon.
void AddForecast(const Study& study, const SeriesScores& scores, Page& page);

}  // namespace report
}  // namespace lamella
