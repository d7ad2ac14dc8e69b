#pragma once

#include "report/html/study.h"
#include "report/text/layout.h"

namespace lamella {

// A header, and a row for each of up to eight horizons.
Grid HorizonGrid(std::span<const Backtest::AtHorizon> horizons);

namespace report {

// The section with a series' history, its forecast, and the errors by horizon.
void AddForecast(const Study& study, const Table& table, const Backtest& backtest, Page& page);

}  // namespace report
}  // namespace lamella
