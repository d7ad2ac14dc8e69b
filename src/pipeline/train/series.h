#pragma once

// The driver for forecasting (--time). It turns a time series into an ordinary table by adding lag
// and calendar columns, validates on the latest rows, and calibrates the resulting Forecaster.

#include "pipeline/train/plan.h"
#include "pipeline/train/run_context.h"

namespace lamella {

// Whether the plan is to forecast each step of the table from the earlier ones, as opposed to
// labelling its rows or sequences.
bool IsSeries(const TrainPlan& plan, const Table& table);

Trained TrainOnSeries(const TrainPlan& plan, RunContext& context, const Table& table);

}  // namespace lamella
