#pragma once

// These are the sections of the HTML report, in the order of the page. Each function appends one
// topic to the page from a finished Analysis, or appends nothing if the topic does not apply to the
// model.

#include <string>
#include <vector>

#include "report/html/analysis.h"
#include "report/html/page.h"
#include "report/wording.h"

namespace lamella::report {

// The main score with its confidence interval, against the baseline. Returns those sentences.
std::vector<std::string> AddVerdict(const Analysis& analysis, Page& page);

// For a time series: its history and forecast, and the errors by horizon.
void AddForecast(const Analysis& analysis, const Table& table, const Backtest& backtest,
                 Page& page);

// The learner, its size and its learning curves.
void AddTraining(const Analysis& analysis, Page& page);

// The confusion matrix with ROC and calibration curves, or the residuals of a regression.
void AddErrors(const Analysis& analysis, Page& page);

// For a classifier with a threshold or costs: its decision rule, and the expected cost.
void AddDecisions(const Analysis& analysis, Page& page);

// For a regression: the calibration of its distributions, and the coverage of its intervals.
void AddUncertainty(const Analysis& analysis, Page& page);

// Permutation importance and partial dependence.
void AddImportance(const Analysis& analysis, Page& page);

// The model's predictions over a plane of two columns.
void AddSurface(const Analysis& analysis, Page& page);

// For a net: its layers, the weights of its first layers, and its training trace.
void AddNetwork(const Analysis& analysis, Page& page);

// The rows with the largest or most confident errors.
void AddWorstRows(const Analysis& analysis, Page& page);

// How each column was read, and how far it has drifted from training.
void AddColumns(const Analysis& analysis, Page& page);

}  // namespace lamella::report
