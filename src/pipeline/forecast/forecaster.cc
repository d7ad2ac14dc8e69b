#include "pipeline/forecast/forecaster.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "learner/distributions/parameters.h"
#include "pipeline/forecast/forecasting.h"
#include "pipeline/model/scorer.h"

namespace lamella {
namespace {

constexpr std::size_t kDefaultHorizon = 24;

// Returns each target less the predictor's part in it, in the given rows. A linear path that is
// fitted to these spares a net from undoing a line that its own curve has made needless.
std::vector<TargetValues> PredictorResiduals(const Forecaster& model, const Table& table,
                                             const Rows& rows, std::vector<TargetValues> targets,
                                             ThreadPool& pool) {
  const Predicted predicted = model.PredictQuietly(table, rows, pool);
  for (std::size_t target = 0; target < targets.size(); ++target) {
    std::vector<double> line(rows.size());
    model.preprocessor.path.AddTo(model.series(), table, rows, target, line);
    const auto residuals = std::make_shared<NumberColumn>();
    for (std::size_t row = 0, i = 0; row < table.rows(); ++row) {
      const bool used = i < line.size() && rows.indices[i] == row;
      residuals->values.push_back(
          used ? targets[target][row] - (predicted[target].values[i] - line[i]) : NAN);
      i += used ? 1 : 0;
    }
    targets[target] = TargetValues(residuals);
  }
  return targets;
}

// Fits one target to its own lags by least squares. Returns their weights and the intercept.
std::vector<double> FitAutoregression(const SeriesEncoder& series, const Table& table,
                                      const Rows& rows, const std::vector<TargetValues>& targets,
                                      std::size_t target) {
  const SeriesEncoder::LaggedColumn& own = series.lagged[target];
  const auto names = Mapped(own.lags, [&](std::size_t lag) { return own.NameAt(lag); });
  const LinearPath path = LinearPath::Fit(table, rows, names, targets, series);
  const std::span<const double> weights = path.WeightsOf(target);
  std::vector<double> line(weights.begin(), weights.end());
  line.back() -= std::inner_product(path.means.begin(), path.means.end(), weights.begin(), 0.0);
  return line;
}

// Replaces the prediction of each row that comes before any value of the target.
void FillRowsWithoutPast(const NumberColumn& first_lag, const Rows& rows, double fill,
                         std::span<double> predictions) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (std::isnan(first_lag.values[rows.indices[i]])) predictions[i] = fill;
  }
}

std::shared_ptr<const NumberColumn> FirstLag(const SeriesEncoder::LaggedColumn& column,
                                             const Table& table) {
  return AsNumbers(table, RequireColumn(table, column.NameAt(1), "which a series adds"));
}

}  // namespace

Forecaster::Forecaster(Preprocessor fitted_preprocessor,
                       std::unique_ptr<const Predictor> fitted_predictor)
    : SingleModel(std::move(fitted_preprocessor), std::move(fitted_predictor)),
      horizons(series().targets),
      autoregressions(series().targets) {
  const SeriesEncoder& own = series();
  const Clock& clock = own.clock;
  const bool has_dates =
      clock.unit != Clock::Unit::kNumber && (!clock.form || clock.form->has_dates);
  const bool has_path = !preprocessor.path.columns.empty();
  info().series = {
      clock.columns, own.sequence,         own.ahead,  has_dates,   has_path,
      own.relative,  clock.DescribeStep(), own.season, own.history, own.AddedColumns().size()};
}

void Forecaster::Calibrate(const Timeline& timeline, const Table& lagged, const Rows& training,
                           const Rows& validation, bool refit_path,
                           std::optional<std::size_t> horizon, ThreadPool& pool) {
  if (series().use.classes) return;
  if (LinearPath& path = preprocessor.path; !path.columns.empty()) {
    const std::vector<TargetValues> values = ReadTargets(lagged, targets(), {});
    if (refit_path) {
      path = LinearPath::Fit(lagged, training, path.columns,
                             PredictorResiduals(*this, lagged, training, values, pool), series());
    }
    for (std::size_t target = 0; target < values.size(); ++target) {
      autoregressions[target] = FitAutoregression(series(), lagged, training, values, target);
    }
  }
  horizons = MeasureHorizons(*this, timeline, validation, horizon.value_or(kDefaultHorizon), pool);
}

ColumnRequest Forecaster::RequiredColumns() const {
  ColumnRequest request = SingleModel::RequiredColumns();
  Append(request.columns[ReadMode::kText], series().clock.columns);
  if (!series().sequence.empty()) request.columns[ReadMode::kText].push_back(series().sequence);
  for (const SeriesEncoder::LaggedColumn& column : series().lagged) {
    request.columns[column.category ? ReadMode::kText : ReadMode::kZeroOrOne].push_back(
        column.column);
  }
  request.header = {series().clock.columns[0], series().lagged[0].column};
  request.derived = info().series->added_columns;
  return request;
}

std::shared_ptr<const Table> Forecaster::Prepare(const Table& table) const {
  auto lagged = std::make_shared<Table>(Timeline(series(), table).WithLags());
  preprocessor.RequireInputs(lagged->source());
  return lagged;
}

bool Forecaster::PrepareStep(Table& row, StepState& state, EncodingWarnings& warnings) const {
  state.RequireSameSequence(row, series().sequence, habits());
  return state.lags.Add(series(), row, warnings);
}

Predicted Forecaster::Decode(std::span<const float> outputs, const Table& table,
                             const Rows& rows) const {
  Predicted predicted = SingleModel::Decode(outputs, table, rows);
  for (std::size_t i = 0; !series().use.classes && i < predicted.size(); ++i) {
    std::vector<double>& values = predicted[i].values;
    preprocessor.path.AddTo(series(), table, rows, i, values);
    // Before its first value a series has no scale to multiply by, so the training mean stands in.
    if (series().relative) {
      FillRowsWithoutPast(*FirstLag(series().lagged[i], table), rows, targets()[i].baseline[0],
                          values);
    }
    // The distribution is scaled as the prediction was, and moves with it.
    Distributions::Batch& batch = predicted[i].distributions.batches[0];
    const ParameterRoles roles(batch.model.family, batch.width);
    const NumberColumn* const scales = series().ScalesIn(table, i);
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const std::span<double> row = std::span(batch.outputs).subspan(r * batch.width, batch.width);
      const double scale = scales != nullptr ? scales->values[rows.indices[r]] : 1;
      const double factor = scale > 0 ? scale : 1;
      roles.Transform(row, values[r] - factor * row[0], factor);
      row[0] = values[r];
    }
  }
  return predicted;
}

ops::Value Forecaster::LowerRegression(std::size_t target, ops::Value output,
                                       const RawColumns& columns) const {
  ops::Value row = SingleModel::LowerRegression(target, output, columns);
  ops::Value value = preprocessor.path.LowerAddTo(columns, target, row[0]);
  const ParameterRoles roles(targets()[target].regression.family, row.width);
  if (series().relative) {
    const SeriesEncoder::LaggedColumn& column = series().lagged[target];
    const ops::Value scale = columns.NumberOf(column.NameOfScale());
    const ops::Value has_past = IsFinite(columns.NumberOf(column.NameAt(1)));
    value = Select(has_past, value * scale, targets()[target].baseline[0]);
    row = roles.LowerScale(row, Select(Less(0.0, scale), scale, 1.0));
  }
  return ops::Concat({value, roles.LowerShift(row, value - row[0]).Slice(1, row.width - 1)});
}

// The naive forecast repeats the last value.
std::vector<double> Forecaster::NaivePredictions(const Table& table, const Rows& rows,
                                                 std::size_t target) const {
  if (series().use.classes) return {};
  const auto last = FirstLag(series().lagged[target], table);
  std::vector<double> values = Gathered(last->values, rows);
  LinearPath().AddTo(series(), table, rows, target, values);
  FillRowsWithoutPast(*last, rows, targets()[target].baseline[0], values);
  return values;
}

ScoredTable Forecaster::Score(const Table& table, const EvaluateOptions& options, Scorer& scorer,
                              ThreadPool& pool) const {
  const Timeline timeline(series(), table);
  const Table lagged = timeline.WithLags();
  preprocessor.RequireInputs(lagged.source());
  ScoredTable scored{lagged.source()};
  Diagnostics notes;
  const Rows rows = RowsToScore(timeline, SkippedRows().WithWeight(table, options.weight), notes);
  AddDiagnostics(scored.source, notes);
  scorer.Add(lagged, rows, pool);
  if (series().use.classes) return scored;
  const std::size_t steps =
      options.steps.value_or(horizons[0].empty() ? kDefaultHorizon : horizons[0].size());
  scored.backtest = BacktestOn(*this, timeline, rows, steps, pool);
  return scored;
}

std::size_t Forecaster::StateWidth() const {
  return LagStateWidth(series()) + SingleModel::StateWidth();
}

std::vector<ops::Value> Forecaster::Lower(RawColumns& columns, LoweredState& state) const {
  state.next.push_back(LowerLags(series(), state.current, columns));
  state.read += LagStateWidth(series());
  return SingleModel::Lower(columns, state);
}

std::shared_ptr<ModelImpl> Forecaster::Clone(const Edit& edit) const {
  auto copy = std::make_shared<Forecaster>(*this);
  if (edit) edit(*copy);
  return copy;
}

}  // namespace lamella
