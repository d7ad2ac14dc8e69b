#include "pipeline/train/series.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "data/parse/numbers.h"
#include "data/readers/registry.h"
#include "pipeline/forecast/forecaster.h"
#include "pipeline/forecast/forecasting.h"
#include "pipeline/train/fit_and_score.h"

namespace lamella {
namespace {

// Classification, if the options or the targets call for it, or if the learner can do nothing else
// and the first target has few values.
Task TaskOf(const TrainPlan& plan, const ColumnPlan& columns, const Table& table) {
  if (plan.options().task) return *plan.options().task;
  const std::size_t count = std::ranges::count_if(columns.targets(), [&](const std::string& name) {
    return columns.IsLiteral(name) ||
           TaskOfSeries(table, *table.Find(name)) == Task::kClassification;
  });
  RefuseIf(count > 0 && count < columns.targets().size(),
           "the targets of a series must be all classes or all numbers; give --task");
  const bool few_values = GuessTask(table, *table.Find(columns.targets()[0]), Rows::AllOf(table)) ==
                          Task::kClassification;
  return count > 0 || (plan.traits().targets == AcceptedTargets::kClasses && few_values)
             ? Task::kClassification
             : Task::kRegression;
}

// A series encoder that knows its clock and its columns, but has yet to choose its lags.
SeriesEncoder BeginEncoder(const TrainPlan& plan, const ColumnPlan& columns, Task task,
                           const Table& table, ThreadPool& pool) {
  const Rows rows = Rows::AllOf(table);
  SeriesEncoder series = SeriesEncoder::Begin(
      table, columns.Infer(table, rows, pool), columns.targets(), plan.options().series,
      {task == Task::kClassification, plan.is_recurrent(),
       plan.traits().encoding.regression.power.has_value()});
  // A class may be spelled like a missing value, such as NA. Its lags must keep it as a class.
  for (std::size_t i = 0; series.use.classes && i < series.targets; ++i) {
    const std::string& name = series.lagged[i].column;
    const TargetEncoder target =
        TargetEncoder::Choose(table, *table.Find(name), rows, task, columns.IsLiteral(name));
    std::ranges::copy_if(target.classes, std::back_inserter(series.lagged[i].not_missing),
                         [&](const std::string& label) { return IsMissingValue(label); });
  }
  return series;
}

// A short series holds out a larger fraction, since prediction intervals need 20 rows. If even that
// gives too few, the last rows are worth more to the fit, unless a net needs them to stop early.
double DefaultValidationFraction(std::size_t rows, bool stops_early) {
  constexpr double kUsualFraction = 0.15;
  constexpr std::size_t kFewestRowsToStopEarly = 36;
  const auto count = static_cast<double>(rows);
  const double fraction = std::clamp(24 / count, kUsualFraction, 0.3);
  if (std::round(fraction * count) >= 20) return fraction;
  return stops_early && rows >= kFewestRowsToStopEarly ? kUsualFraction : 0;
}

// Errors are measured relative to a series' size so far, so a row where one series leaps a
// thousandfold would outweigh all the others. This lowers the training weight of such a row.
Rows WithLeapsDiscounted(const Dataset& data, const SeriesEncoder& series, Rows rows) {
  constexpr double kLargestRatio = 10;
  if (!series.relative) return rows;
  const auto weights = std::make_shared<NumberColumn>();
  std::vector<const NumberColumn*> sizes(series.targets);
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = series.ScalesIn(data.table, i);
  for (std::size_t row = 0; row < data.table.rows(); ++row) {
    double ratio = kLargestRatio;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      ratio = std::fmax(ratio, std::abs(DivideByScale(data.values[i][row], sizes[i]->values[row])));
    }
    weights->values.push_back(rows.Weight(row) * std::pow(kLargestRatio / ratio, 2));
  }
  rows.weights = weights;
  return rows;
}

Split HoldOutLatest(const TrainPlan& plan, RunContext& context, const Dataset& data,
                    const Timeline& timeline) {
  const Rows& rows = data.rows;
  const double fraction =
      plan.validation_fraction() != nullptr
          ? *plan.validation_fraction()
          : DefaultValidationFraction(rows.size(), plan.traits().UsesValidation());
  const auto times =
      Mapped(rows, [&](std::size_t row) { return timeline.TimeAt(timeline.StepOf(row)); });
  const std::size_t kept = std::lround((1 - fraction) * static_cast<double>(rows.size()));
  Split split = Splitter(rows, times, Splitter::Ties::kToValidation).HoldOut(rows.size() - kept);
  if (fraction > 0 && split.validation.size() == 0) {
    context.diagnostics.push_back(NoteOnNoHoldOut("rows"));
  }
  split.training = WithLeapsDiscounted(data, *plan.series(), std::move(split.training));
  return split;
}

// Unlike FitAndScore, this never refits on all the rows, because a forecast's blends and intervals
// hold only for the fit on which they were measured.
Trained FitForecaster(const TrainPlan& plan, RunContext& context, const Dataset& data,
                      const Timeline& timeline) {
  const Split split = HoldOutLatest(plan, context, data, timeline);
  Trainer trainer(plan, context, data, split);
  trainer.CheckForLeaks(true);
  FitResult fit = FitWithRestarts(trainer);
  fit.progressive.reset();  // it would score the residuals from the linear path, not the target
  try {
    if (fit.report.stop != StopReason::kInterrupted && split.validation.size() > 0) {
      dynamic_cast<Forecaster&>(*fit.model)
          .Calibrate(timeline, data.table, split.training, split.validation,
                     plan.traits().UsesValidation(), plan.options().series.horizon, context.pool);
    }
  } catch (const Interrupted&) {
    fit.report.stop = StopReason::kInterrupted;
  }
  return Score(trainer, fit);
}

}  // namespace

// A recurrent net with both --time and --sequence could be meant for either. It then forecasts if
// the targets are numbers that change within a sequence.
bool IsSeries(const TrainPlan& plan, const Table& table) {
  const SeriesOptions& series = plan.options().series;
  if (series.time.empty() || series.label_per) return false;
  if (!plan.is_recurrent() || series.sequence.empty() || HasForecastOptions(series)) return true;
  std::vector<TargetEncoder> targets;
  Rows rows = Rows::AllOf(table);
  for (const ColumnPlan columns = plan.ColumnsOf(table.source());
       const std::string& name : columns.targets()) {
    const Column& column = *table.Find(name);
    const bool dated = Clock::For(table, series.time).unit != Clock::Unit::kNumber;
    const Task guess = dated ? TaskOfSeries(table, column) : GuessTask(table, column, rows);
    if (columns.IsLiteral(name) || plan.options().task.value_or(guess) == Task::kClassification) {
      return false;
    }
    targets.push_back({name});
  }
  const std::vector<TargetValues> values = ReadTargets(table, targets, {});
  SkippedRows().DropMissingTargets(table, values, rows);
  return !HasOneLabelEach(table, series.sequence, values, rows);
}

Trained TrainOnSeries(const TrainPlan& plan, RunContext& context, const Table& table) {
  RefuseIf(!TraitsOf(table.source()).named_columns, "--time is for tables");
  RefuseIf(plan.validation_file() != nullptr,
           "a series is validated on its own last rows, so --validation takes a fraction");
  RefuseIf(!plan.options().group.empty() || plan.options().mixes_restarts,
           "a series cannot go with --group or --restarts-keep mix");
  const ColumnPlan columns = plan.ColumnsOf(table.source());
  const Task task = TaskOf(plan, columns, table);
  const auto series =
      std::make_shared<SeriesEncoder>(BeginEncoder(plan, columns, task, table, context.pool));
  const Timeline timeline(*series, table);
  series->Fit(timeline, plan.options().series);
  const Table lagged = timeline.WithLags();
  const TrainPlan lagged_plan = plan.ForSeries(series, task);

  Dataset data(lagged_plan, lagged);
  data.rows = WithHistory(timeline, data.rows, context.diagnostics);
  if (data.rows.size() < 2) {
    Fail("{} has too few rows with a target and a past", table.source().name);
  }
  Append(context.diagnostics, data.skipped.Notes());
  Trained trained = FitForecaster(lagged_plan, context, data, timeline);
  trained.source.fields = table.source().fields;
  return trained;
}

}  // namespace lamella
